import { Buffer } from "node:buffer";
import {
  closeSync,
  fstatSync,
  fsyncSync,
  ftruncateSync,
  openSync,
  readSync,
  renameSync,
  rmSync,
  type Stats,
  statSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { garbageCounter } from "../runtime/garbage.ts";
import { Failure, messageOf, quote, UsageError } from "../base/errors.ts";
import { acquireLock, type Lock, type LockOptions, tryLock } from "../base/lock.ts";
import { realPath } from "../base/paths.ts";
import { KIB } from "../base/text.ts";
import { type Result, resultIn, resultPieces } from "./result.ts";

const CHUNK_BYTES = 256 * KIB;

/** Decides whether an earlier result stays in the file. May throw, and nothing has changed then. */
export type Sift = (result: Result) => boolean;

type Span = [start: number, end: number];

export interface OpenOptions extends LockOptions {
  /** Without it, the file must be new or empty. */
  sift?: Sift;
}

/** The results of a batch, one line each. One process at a time has it open. */
export class ResultsFile {
  readonly #path: string;
  readonly #discard = garbageCounter();
  #lock: Lock;
  #descriptor: number;
  /** The file as we last left it. */
  #stats: Stats;

  /** `path` is real. Throws a `UsageError`. */
  static async open(path: string, { sift, ...waiting }: OpenOptions = {}): Promise<ResultsFile> {
    const refuse = (why: string, cause?: unknown): UsageError =>
      new UsageError(`Cannot write results to ${quote(path)}: ${why}`, { cause });
    const checkUsable = (): void => {
      const stats = statSync(path, { throwIfNoEntry: false });
      if (stats?.isFile() === false) throw refuse("it is not a regular file");
      if (!sift && stats?.size) throw refuse("it exists. Pass --resume to do what is left, or remove it");
    };
    let lock: Lock | undefined;
    try {
      checkUsable();
      lock = await acquireLock(lockOf(path), waiting);
      checkUsable();
      return new ResultsFile(path, lock, sift);
    } catch (error) {
      lock?.release();
      waiting.signal?.throwIfAborted();
      throw error instanceof UsageError ? error : refuse(messageOf(error), error);
    }
  }

  private constructor(path: string, lock: Lock, sift?: Sift) {
    [this.#path, this.#lock] = [path, lock];
    rmSync(stagingOf(path), { force: true });
    this.#descriptor = openSync(path, "a+", 0o600);
    this.#stats = fstatSync(this.#descriptor);
    if (sift) this.#sift(sift);
  }

  /** Adds the whole line, or throws and adds nothing. */
  append(result: Result): void {
    try {
      this.#check();
      this.#write(resultPieces(result));
      // The copy that the patch came from is removed next.
      if (result.patch) fsyncSync(this.#descriptor);
    } catch (cause) {
      throw new Failure("write_failed", `Cannot write results to ${quote(this.#path)}: ${messageOf(cause)}`, { cause });
    }
  }

  close(): void {
    closeSync(this.#descriptor);
    this.#lock.release();
  }

  #write(pieces: Iterable<string>): void {
    try {
      for (const piece of pieces) {
        writeFileSync(this.#descriptor, piece);
        this.#discard(piece.length);
      }
    } catch (error) {
      ftruncateSync(this.#descriptor, this.#stats.size);
      throw error;
    } finally {
      this.#stats = fstatSync(this.#descriptor);
    }
  }

  /** The file often lies in the agents' folder, where one may edit it, or `git clean` remove it. */
  #check(): void {
    const folder = dirname(this.#path);
    if (realPath(folder) !== folder) throw new Error("its folder has become a link");
    if (!this.#lock.isHeld()) this.#lockAgain();
    const { size, mtimeMs, ino } = fstatSync(this.#descriptor);
    // What we did not write must not pass for a result when the batch is resumed.
    if (size > this.#stats.size) ftruncateSync(this.#descriptor, this.#stats.size);
    if (size !== this.#stats.size || mtimeMs !== this.#stats.mtimeMs) {
      throw new Error("another program changed it. Check it, and keep it outside the folders that agents write in");
    }
    if (statSync(this.#path, { throwIfNoEntry: false })?.ino === ino) return;
    this.#replaceWith([[0, size]]);
  }

  /** With our lock removed, another batch may have begun on the file, or even finished. Its results must stay. */
  #lockAgain(): void {
    this.#lock.release();
    const lock = tryLock(lockOf(this.#path));
    if (lock && this.#holdsNothingNew()) return void (this.#lock = lock);
    lock?.release();
    throw new Error("its lock was removed, and another batch has taken it over. Pass --resume to do what is left");
  }

  /** Whether what is at the path now, if anything, is a beginning of what we wrote. */
  #holdsNothingNew(): boolean {
    const there = statSync(this.#path, { throwIfNoEntry: false });
    if (!there) return true;
    if (!there.isFile() || there.size > this.#stats.size) return false;
    const descriptor = openSync(this.#path, "r");
    try {
      return this.#chunks([0, there.size]).every((ours) => {
        const theirs = Buffer.alloc(ours.length);
        return readSync(descriptor, theirs) === ours.length && theirs.equals(ours);
      });
    } finally {
      closeSync(descriptor);
    }
  }

  #sift(sift: Sift): void {
    const kept: Span[] = [];
    let number = 0;
    const stays = (span: Span, isWhole: boolean): boolean => {
      const text = this.#text(span);
      this.#discard(text.length);
      const result = resultIn(text, isWhole, `Cannot resume from ${quote(this.#path)}: line ${++number}`);
      return Boolean(result && sift(result));
    };
    for (const { span, isWhole } of this.#lines()) {
      if (stays(span, isWhole)) kept.push(span);
      this.#discard(span[1] - span[0]);
    }
    if (kept.reduce((sum, [start, end]) => sum + end - start, 0) < this.#stats.size) this.#replaceWith(kept);
    const last = Buffer.from("\n");
    if (this.#stats.size > 0) readSync(this.#descriptor, last, 0, 1, this.#stats.size - 1);
    if (String(last) !== "\n") this.#write(["\n"]);
  }

  *#lines(): Generator<{ span: Span; isWhole: boolean }> {
    let [start, position] = [0, 0];
    for (const chunk of this.#chunks([0, this.#stats.size])) {
      for (let at = -1; (at = chunk.indexOf("\n", at + 1)) >= 0;) {
        yield { span: [start, start = position + at + 1], isWhole: true };
      }
      position += chunk.length;
    }
    if (start < position) yield { span: [start, position], isWhole: false };
  }

  #text([start, end]: Span): string {
    const bytes = Buffer.allocUnsafe(end - start);
    return bytes.toString("utf8", 0, readSync(this.#descriptor, bytes, 0, bytes.length, start));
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
    const descriptor = openSync(staged, "ax+", this.#stats.mode & 0o777);
    try {
      for (const span of spans) for (const chunk of this.#chunks(span)) writeFileSync(descriptor, chunk);
      fsyncSync(descriptor);
      renameSync(staged, this.#path);
    } finally {
      rmSync(staged, { force: true });
    }
    closeSync(this.#descriptor);
    [this.#descriptor, this.#stats] = [descriptor, fstatSync(descriptor)];
  }
}

const beside = (path: string, ending: string): string => join(dirname(path), `.${basename(path)}.${ending}`);
const stagingOf = (path: string): string => beside(path, "tmp");

/** Beside the file, so that batches with different homes see each other. */
export const lockOf = (path: string): string => beside(path, "lock");
