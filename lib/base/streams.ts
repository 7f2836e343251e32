import { Buffer } from "node:buffer";

export interface Capped {
  body: Buffer;
  truncated: boolean;
}

/** Reads a stream up to `maxBytes`, and closes it if there is more. `onProgress` is told the bytes so far. */
export async function readCapped(
  source: AsyncIterable<Uint8Array>,
  maxBytes: number,
  onProgress?: (bytes: number) => void,
): Promise<Capped> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of source) {
    chunks.push(chunk);
    bytes += chunk.length;
    if (bytes > maxBytes) break;
    onProgress?.(bytes);
  }
  return { body: Buffer.concat(chunks, Math.min(bytes, maxBytes)), truncated: bytes > maxBytes };
}
