import type { ReadTextFileRequest, WriteTextFileRequest } from "@agentclientprotocol/sdk";
import { Buffer } from "node:buffer";
import { Failure, quote } from "../base/errors.ts";
import { decodeText, MIB } from "../base/text.ts";
import { readConfined, writeConfined } from "../sandbox/files.ts";
import type { Policy } from "../sandbox/policy.ts";
import { MAX_FILE_BYTES } from "./limits.ts";

/** `fs/read_text_file`. `line` counts from 1, and lines keep their endings. */
export function readTextFile(policy: Policy, { path, line, limit }: ReadTextFileRequest): { content: string } {
  const text = decodeText(readConfined(policy, path, MAX_FILE_BYTES));
  const start = skipLines(text, 0, (line ?? 1) - 1);
  return { content: text.slice(start, typeof limit === "number" ? skipLines(text, start, limit) : undefined) };
}

export function writeTextFile(policy: Policy, { path, content }: WriteTextFileRequest): void {
  if (Buffer.byteLength(content) > MAX_FILE_BYTES) {
    throw new Failure("too_large", `Cannot write ${quote(path)}: the content is over ${MAX_FILE_BYTES / MIB} MiB`);
  }
  writeConfined(policy, path, content);
}

export function skipLines(text: string, from: number, count: number): number {
  let offset = from;
  for (let left = count; left > 0 && offset < text.length; left--) {
    offset = text.indexOf("\n", offset) + 1 || text.length;
  }
  return offset;
}
