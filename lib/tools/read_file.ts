import { Buffer } from "node:buffer";
import * as z from "zod";
import { skipLines } from "../acp/file_callbacks.ts";
import { MAX_FILE_BYTES } from "../acp/limits.ts";
import { Failure, hasCode, quote } from "../base/errors.ts";
import { decodeText } from "../base/text.ts";
import type { Redactor } from "../broker/redactor.ts";
import { readConfined } from "../sandbox/files.ts";
import type { Policy } from "../sandbox/policy.ts";
import { defineTool, type Tool } from "./tool.ts";
import type { Workspace } from "./workspace.ts";

export const lineFields = {
  line: z.int().min(0).optional().describe("The first line to return, counted from 1"),
  limit: z.int().min(0).optional().describe("The most lines to return"),
};

export function readFileTool(workspace: Workspace, redactor: Redactor, { max_bytes }: { max_bytes: number }): Tool {
  return defineTool({
    name: "read_file",
    description: "Reads a text file of the workspace or of a skill. A long file comes in parts.",
    schema: z.object({ path: z.string().describe("Absolute, or from the workspace"), ...lineFields }),
    readOnly: true,
    run: ({ path, ...lines }) => readLines(workspace.policy(), workspace.resolve(path), redactor, max_bytes, lines),
  });
}

/** Part of a text file. It is redacted before it is cut, or a secret could be read in slices. */
export function readLines(
  policy: Policy,
  path: string,
  redactor: Redactor,
  maxBytes: number,
  { line, limit }: { line?: number; limit?: number },
): string {
  const text = redactor.text(readText(policy, path));
  const first = line || 1;
  const start = skipLines(text, 0, first - 1);
  if (start === text.length) return text ? `[The file ends before line ${first}]` : "[The file is empty]";
  const wanted = text.slice(start, limit ? skipLines(text, start, limit) : undefined);
  if (Buffer.byteLength(wanted) <= maxBytes) return wanted;
  const fitting = wanted.slice(0, new TextEncoder().encodeInto(wanted, new Uint8Array(maxBytes)).read);
  const whole = fitting.slice(0, fitting.lastIndexOf("\n") + 1);
  return whole
    ? `${whole}[Cut at ${maxBytes} bytes. The rest starts at line ${first + whole.split("\n").length - 1}]`
    : `${fitting}\n[Line ${first} is cut at ${maxBytes} bytes]`;
}

function readText(policy: Policy, path: string): string {
  try {
    const text = decodeText(readConfined(policy, path, MAX_FILE_BYTES));
    if (text.includes("\0")) throw new Failure("not_text", `Cannot read ${quote(path)}: it is not text`);
    return text;
  } catch (cause) {
    if (!hasCode(cause, "ENOENT", "ENOTDIR")) throw cause;
    throw new Failure("not_found", `Cannot read ${quote(path)}: no such file`, { cause });
  }
}
