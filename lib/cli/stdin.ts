import process from "node:process";
import { UsageError } from "../base/errors.ts";
import { readCapped } from "../base/streams.ts";
import { decodeText, MIB } from "../base/text.ts";

/** All of stdin, as text. */
export async function readStdin(maxBytes: number): Promise<string> {
  const { body, truncated } = await readCapped(process.stdin, maxBytes);
  if (truncated) throw new UsageError(`Cannot read stdin: it is larger than ${maxBytes / MIB} MiB`);
  return decodeText(body);
}
