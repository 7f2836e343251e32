import { Buffer } from "node:buffer";

const NEWLINE = 0x0a;

/** Cuts a byte stream into lines, holding at most `maxBytes` of one that is unfinished. */
export class LineSplitter {
  #pending: Buffer[] = [];
  #pendingBytes = 0;
  readonly #maxBytes: number;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  /** The lines that `chunk` completes, or `undefined` once a line is too long. */
  push(chunk: Buffer): string[] | undefined {
    const first = chunk.indexOf(NEWLINE);
    if (this.#pendingBytes + (first < 0 ? chunk.length : first) > this.#maxBytes) {
      this.#keep([]);
      return undefined;
    }
    if (first < 0) {
      this.#pending.push(chunk);
      this.#pendingBytes += chunk.length;
      return [];
    }
    const last = chunk.lastIndexOf(NEWLINE);
    this.#pending.push(chunk.subarray(0, last));
    const lines = this.rest().split("\n");
    if (last + 1 < chunk.length) this.#keep([chunk.subarray(last + 1)]);
    return lines;
  }

  /** Takes what is left after the last newline. */
  rest(): string {
    const bytes = this.#pending.length === 1 ? this.#pending[0]! : Buffer.concat(this.#pending);
    this.#keep([]);
    return bytes.toString();
  }

  #keep(pieces: [] | [Buffer]): void {
    this.#pending = pieces;
    this.#pendingBytes = pieces[0]?.length ?? 0;
  }
}
