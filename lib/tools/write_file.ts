import { Buffer } from "node:buffer";
import * as z from "zod";
import { MAX_FILE_BYTES } from "../acp/limits.ts";
import { Failure, hasCode, quote } from "../base/errors.ts";
import { decodeText } from "../base/text.ts";
import { REDACTED, type Redactor } from "../broker/redactor.ts";
import { readConfined, writeConfined } from "../sandbox/files.ts";
import { checkAccess, type Policy } from "../sandbox/policy.ts";
import { defineTool, type Tool } from "./tool.ts";
import type { Workspace } from "./workspace.ts";

export function writeFileTool(
  workspace: Workspace,
  redactor: Redactor,
  { max_bytes: maxBytes }: { max_bytes: number },
): Tool {
  return defineTool({
    name: "write_file",
    description: "Writes a text file in the workspace, and makes missing folders.",
    schema: z.object({
      path: z.string().describe("Absolute, or from the workspace"),
      content: z.string(),
      mode: z.enum(["overwrite", "append"]).optional().describe("Default: overwrite"),
    }),
    run({ path: written, content, mode = "overwrite" }) {
      const policy = workspace.policy();
      const path = workspace.resolve(written);
      const bytes = Buffer.from(content);
      checkAccess(policy, path, "write");
      if (bytes.length > maxBytes) {
        throw new Failure("too_large", `Cannot write ${quote(path)}: it is over ${maxBytes} bytes; append it in parts`);
      }
      // A model that edits a file writes back what it was shown, which would put the mark in the secret's place.
      const replaced = mode === "overwrite" && content.includes(REDACTED) ? decodeText(present(policy, path)) : "";
      if (redactor.text(replaced) !== replaced) {
        throw new Failure("denied", `Cannot write ${quote(path)}: ${REDACTED} would replace a secret in it`);
      }
      writeConfined(policy, path, mode === "append" ? Buffer.concat([present(policy, path), bytes]) : bytes);
      return { path, mode, bytes: bytes.length };
    },
  });
}

function present(policy: Policy, path: string): Uint8Array {
  try {
    return readConfined(policy, path, MAX_FILE_BYTES);
  } catch (error) {
    if (hasCode(error, "ENOENT")) return new Uint8Array();
    throw error;
  }
}
