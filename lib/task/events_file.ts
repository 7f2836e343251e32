import { closeSync, openSync, writeFileSync } from "node:fs";
import { Failure, messageOf, quote, UsageError } from "../base/errors.ts";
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

  constructor(path: string) {
    this.#path = path;
    try {
      this.#descriptor = openSync(path, "w", 0o600);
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
