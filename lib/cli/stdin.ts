import { Buffer } from "node:buffer";
import process from "node:process";
import { UsageError } from "../base/errors.ts";
import { decodeText, MIB } from "../base/text.ts";

/** All of stdin, as text. */
export async function readStdin(maxBytes: number): Promise<string> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of process.stdin) {
    bytes += chunk.length;
    if (bytes > maxBytes) throw new UsageError(`Cannot read stdin: it is larger than ${maxBytes / MIB} MiB`);
    chunks.push(chunk);
  }
  return decodeText(Buffer.concat(chunks));
}
