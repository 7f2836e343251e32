import { Buffer } from "node:buffer";
import {
  closeSync,
  fstatSync,
  fsyncSync,
  openSync,
  readSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { Failure, messageOf, quote, UsageError } from "../../base/errors.ts";
import { acquireLock } from "../../base/lock.ts";
import { KIB } from "../../base/text.ts";
import { type Result, resultIn, resultPieces } from "./result.ts";

const CHUNK_BYTES = 256 * KIB;

/** Decides whether an earlier result stays in the file. May throw, and nothing has changed then. */
export type Sift = (result: Result) => boolean;

type Span = [start: number, end: number];

/** The results of a batch, one line each. One process at a time has it open. */
export class ResultsFile {
  readonly #path: string;
  readonly #release: () => void;
  #descriptor: number;
  #size: number;

  /** Without `sift`, the file must be new or empty. `path` is real. Throws a `UsageError`. */
  static async open(path: string, sift?: Sift): Promise<ResultsFile> {
    const refuse = (why: string, cause?: unknown): UsageError =>
      new UsageError(`Cannot write results to ${quote(path)}: ${why}`, { cause });
    let release: (() => void) | undefined;
    try {
      if (statSync(path, { throwIfNoEntry: false })?.isFile() === false) throw refuse("it is not a regular file");
      const busy = new AbortController();
      const onWait = (): void => busy.abort(refuse(`another batch is writing to it (see ${lockOf(path)})`));
      release = await acquireLock(lockOf(path), { signal: busy.signal, onWait });
      if (!sift && statSync(path, { throwIfNoEntry: false })?.size) {
        throw refuse("it exists. Pass --resume to do what is left, or remove it");
      }
      return new ResultsFile(path, release, sift);
    } catch (error) {
      release?.();
      throw error instanceof UsageError ? error : refuse(messageOf(error), error);
    }
  }

  private constructor(path: string, release: () => void, sift?: Sift) {
    [this.#path, this.#release] = [path, release];
    this.#descriptor = openSync(path, "a+", 0o600);
    this.#size = fstatSync(this.#descriptor).size;
    if (sift) this.#sift(sift);
  }

  append(result: Result): void {
    try {
      this.#check();
      for (const piece of resultPieces(result)) {
        writeFileSync(this.#descriptor, piece);
        this.#size += Buffer.byteLength(piece);
      }
      // The copy that the patch came from is removed next.
      if (result.patch) fsyncSync(this.#descriptor);
    } catch (cause) {
      // After half a line, no later one could be read.
      this.#size = NaN;
      throw new Failure("write_failed", `Cannot write results to ${quote(this.#path)}: ${messageOf(cause)}`, { cause });
    }
  }

  close(): void {
    closeSync(this.#descriptor);
    this.#release();
  }

  /** The file often lies in the agents' folder, where `git clean` removes it. */
  #check(): void {
    const { size, ino } = fstatSync(this.#descriptor);
    if (size !== this.#size) throw new Error("it was changed while the batch ran");
    if (statSync(this.#path, { throwIfNoEntry: false })?.ino !== ino) this.#replaceWith([[0, size]]);
  }

  #sift(sift: Sift): void {
    const kept: Span[] = [];
    let number = 0;
    for (const { text, span, isWhole } of this.#lines()) {
      number++;
      const result = resultIn(text, isWhole, `Cannot resume from ${quote(this.#path)}: line ${number}`);
      if (result && sift(result)) kept.push(span);
    }
    if (kept.reduce((sum, [start, end]) => sum + end - start, 0) < this.#size) this.#replaceWith(kept);
    const last = Buffer.from("\n");
    if (this.#size > 0) readSync(this.#descriptor, last, 0, 1, this.#size - 1);
    if (String(last) === "\n") return;
    writeFileSync(this.#descriptor, "\n");
    this.#size++;
  }

  *#lines(): Generator<{ text: string; span: Span; isWhole: boolean }> {
    let [start, position] = [0, 0];
    const line = (end: number, isWhole: boolean): { text: string; span: Span; isWhole: boolean } => {
      const bytes = Buffer.allocUnsafe(end - start);
      readSync(this.#descriptor, bytes, 0, bytes.length, start);
      const span: Span = [start, start = end];
      return { text: bytes.toString(), span, isWhole };
    };
    for (const chunk of this.#chunks([0, this.#size])) {
      for (let at = -1; (at = chunk.indexOf("\n", at + 1)) >= 0;) yield line(position + at + 1, true);
      position += chunk.length;
    }
    if (start < position) yield line(position, false);
  }

  /** Each chunk is overwritten by the next. */
  *#chunks([start, end]: Span): Generator<Buffer> {
    const buffer = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, end - start));
    for (let at = start, length; at < end; at += length) {
      length = readSync(this.#descriptor, buffer, 0, Math.min(buffer.length, end - at), at);
      if (length === 0) throw new Error("it was cut short while it was read");
      yield buffer.subarray(0, length);
    }
  }

  /** Puts a new file, of these parts of the open one, in its place. A kill leaves the old or the new, whole. */
  #replaceWith(spans: Span[]): void {
    const staged = stagingOf(this.#path);
    rmSync(staged, { force: true });
    const descriptor = openSync(staged, "ax+", fstatSync(this.#descriptor).mode & 0o777);
    for (const span of spans) for (const chunk of this.#chunks(span)) writeFileSync(descriptor, chunk);
    fsyncSync(descriptor);
    renameSync(staged, this.#path);
    closeSync(this.#descriptor);
    [this.#descriptor, this.#size] = [descriptor, fstatSync(descriptor).size];
  }
}

const beside = (path: string, ending: string): string => join(dirname(path), `.${basename(path)}.${ending}`);
const stagingOf = (path: string): string => beside(path, "tmp");

/** Beside the file, so that batches with different homes see each other. */
export const lockOf = (path: string): string => beside(path, "lock");
