import type { IncomingMessage } from "node:http";
import { pipeline, type Readable, type Transform } from "node:stream";
import { quote } from "../base/errors.ts";
import { type Capped, readCapped } from "../base/streams.ts";

/** Told the bytes so far, and the total when the server gave one that applies. */
export type OnProgress = (bytes: number, total?: number) => void;

const DECOMPRESSORS = new Map<string, "createUnzip" | "createBrotliDecompress" | "createZstdDecompress">([
  ["gzip", "createUnzip"],
  ["x-gzip", "createUnzip"],
  ["deflate", "createUnzip"],
  ["br", "createBrotliDecompress"],
  ["zstd", "createZstdDecompress"],
]);

/** Reads and decompresses a response, and stops at `maxBytes` of the result. */
export async function readBody(response: IncomingMessage, maxBytes: number, onProgress?: OnProgress): Promise<Capped> {
  const decompressor = await decompressorOf(response);
  // A failure of either stream reaches whoever reads the last.
  const source: Readable = decompressor ? pipeline(response, decompressor, () => {}) : response;
  const total = decompressor ? undefined : Number(response.headers["content-length"]) || undefined;
  return readCapped(source, maxBytes, (bytes) => onProgress?.(bytes, total));
}

async function decompressorOf({ headers, statusCode }: IncomingMessage): Promise<Transform | undefined> {
  const encoding = headers["content-encoding"]?.trim().toLowerCase() || "identity";
  if (encoding === "identity" || headers["content-length"] === "0" || statusCode === 204 || statusCode === 304) return;
  const factory = DECOMPRESSORS.get(encoding);
  if (!factory) throw new Error(`the response has the unknown content encoding ${quote(encoding)}`);
  return (await import("node:zlib"))[factory]();
}
