import { closeSync, fstatSync, openSync, readSync, writeFileSync } from "node:fs";
import { Failure, messageOf, quote, UsageError } from "../base/errors.ts";
import { resolveUserPath } from "../base/paths.ts";
import { KIB } from "../base/text.ts";

const FLUSH_MS = 50;
const FLUSH_LENGTH = 64 * KIB;

/** `--events FILE`: one JSON object a line, each with the `time` at which it happened. */
export class EventsFile {
  readonly #path: string;
  readonly #descriptor: number;
  #unwritten = "";
  #timer?: ReturnType<typeof setTimeout>;
  #error?: unknown;

  /** `goesOn`: the events that the file holds stay, as they do in a stream such as /dev/stderr. */
  constructor(path: string, goesOn = false) {
    this.#path = path;
    if (path === "-") {
      throw new UsageError('Cannot write events to "-": stdout is for the result; name a file, or /dev/stderr');
    }
    try {
      this.#descriptor = openSync(
        resolveUserPath(path),
        goesOn ? "a+" : /^\/(dev|proc)\/(?!shm\/)/.test(path) ? "a" : "w",
        0o600,
      );
      if (goesOn && endsMidLine(this.#descriptor)) this.#unwritten = "\n";
    } catch (cause) {
      throw new UsageError(`Cannot write events to ${quote(path)}: ${messageOf(cause)}`, { cause });
    }
  }

  write(event: object): void {
    this.#unwritten += `${JSON.stringify({ time: Date.now(), ...event })}\n`;
    if (this.#unwritten.length > FLUSH_LENGTH) this.#flush();
    else this.#timer ??= setTimeout(() => this.#flush(), FLUSH_MS);
  }

  /** Throws if any event was lost, as on a full disk. The task itself is not given up for that. */
  close(): void {
    this.#flush();
    closeSync(this.#descriptor);
    if (this.#error) {
      throw new Failure("write_failed", `Cannot write events to ${quote(this.#path)}: ${messageOf(this.#error)}`);
    }
  }

  #flush(): void {
    clearTimeout(this.#timer);
    try {
      if (!this.#error) writeFileSync(this.#descriptor, this.#unwritten);
    } catch (error) {
      this.#error = error;
    }
    [this.#unwritten, this.#timer] = ["", undefined];
  }
}

/** As a kill leaves it. */
function endsMidLine(descriptor: number): boolean {
  const [{ size }, last] = [fstatSync(descriptor), new Uint8Array(1)];
  return size > 0 && readSync(descriptor, last, 0, 1, size - 1) === 1 && last[0] !== 0x0a;
}
