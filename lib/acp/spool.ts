import { Buffer } from "node:buffer";
import { closeSync, openSync, readFileSync, unlinkSync, writeSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { KIB } from "../base/text.ts";

const MAX_BYTES_IN_MEMORY = 256 * KIB;

/**
 * Bytes that are needed only once they are complete. The bulk waits in a temporary file that has no name, so that
 * many agents can send much at once. Where no such file can be written, it waits in memory.
 */
export class Spool {
  #pieces: Buffer[] = [];
  #length = 0;
  #descriptor?: number;
  #bytesInFile = 0;
  #canWrite = true;

  get length(): number {
    return this.#length;
  }

  add(bytes: Buffer): void {
    this.#hold(bytes);
    if (this.#canWrite && this.#length - this.#bytesInFile > MAX_BYTES_IN_MEMORY) this.#canWrite = this.#spill();
  }

  /** All that was added, and then `last`, as text. The spool is then empty. */
  take(last?: Buffer): string {
    if (last) this.#hold(last);
    try {
      if (this.#length === this.#pieces[0]?.length) return this.#pieces[0].toString();
      if (this.#descriptor === undefined) return Buffer.concat(this.#pieces).toString();
      // Reading as text leaves no copy of the bytes for the collector.
      if (this.#spill()) return readFileSync(this.#descriptor, "utf8");
      return Buffer.concat([readFileSync(this.#descriptor).subarray(0, this.#bytesInFile), ...this.#pieces]).toString();
    } finally {
      this.clear();
    }
  }

  clear(): void {
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
    [this.#pieces, this.#length, this.#descriptor, this.#bytesInFile] = [[], 0, undefined, 0];
  }

  #hold(bytes: Buffer): void {
    this.#pieces.push(bytes);
    this.#length += bytes.length;
  }

  /** Whether all the pieces went to the file. */
  #spill(): boolean {
    try {
      this.#descriptor ??= openNameless();
      for (let piece; (piece = this.#pieces[0]); this.#pieces.shift()) {
        if (writeSync(this.#descriptor, piece, 0, piece.length, this.#bytesInFile) < piece.length) return false;
        this.#bytesInFile += piece.length;
      }
      return true;
    } catch {
      return false;
    }
  }
}

function openNameless(): number {
  const path = join(tmpdir(), `mistermorph-spool-${crypto.randomUUID()}`);
  const descriptor = openSync(path, "wx+", 0o600);
  unlinkSync(path);
  return descriptor;
}
