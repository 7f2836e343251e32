import { Buffer } from "node:buffer";

/** The last `maxBytes` of a stream of text, in memory that does not grow with the stream. */
export class Tail {
  #pieces: Buffer[] = [];
  #bytes = 0;
  #dropped = false;
  readonly #maxBytes: number;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  get truncated(): boolean {
    return this.#dropped || this.#bytes > this.#maxBytes;
  }

  add(text: string | Buffer): void {
    const piece = typeof text === "string" ? Buffer.from(text) : text;
    this.#pieces.push(piece);
    this.#bytes += piece.length;
    if (this.#bytes > 2 * this.#maxBytes) this.#trim();
  }

  /** Starts on a character boundary. */
  text(): string {
    return this.#trim().toString();
  }

  #trim(): Buffer {
    const all = this.#pieces.length === 1 ? this.#pieces[0]! : Buffer.concat(this.#pieces);
    let start = Math.max(0, all.length - this.#maxBytes);
    this.#dropped ||= start > 0;
    while (this.#dropped && ((all[start] ?? 0) & 0xc0) === 0x80) start++;
    const kept = all.subarray(start);
    [this.#pieces, this.#bytes] = [[kept], kept.length];
    return kept;
  }
}
