import type { Buffer } from "node:buffer";
import { Spool } from "./spool.ts";

const NEWLINE = 0x0a;

/** Cuts a byte stream into lines, holding at most `maxBytes` of one that is unfinished. */
export class LineSplitter {
  readonly #pending = new Spool();
  readonly #maxBytes: number;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  /** The lines that `chunk` completes, or `undefined` once a line is too long. */
  push(chunk: Buffer): string[] | undefined {
    const first = chunk.indexOf(NEWLINE);
    if (this.#pending.length + (first < 0 ? chunk.length : first) > this.#maxBytes) {
      this.#pending.clear();
      return undefined;
    }
    if (first < 0) {
      this.#pending.add(chunk);
      return [];
    }
    const last = chunk.lastIndexOf(NEWLINE);
    const lines = this.#pending.take(chunk.subarray(0, last)).split("\n");
    if (last + 1 < chunk.length) this.#pending.add(chunk.subarray(last + 1));
    return lines;
  }

  /** Takes what is left after the last newline. Call it at the end of the stream: it frees a file. */
  rest(): string {
    return this.#pending.take();
  }
}
