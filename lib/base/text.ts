import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { isUtf8 } from "node:buffer";
import { readFileSync, statSync } from "node:fs";
import { hasCode, messageOf, quote, UsageError } from "./errors.ts";

export const KIB = 1024;
export const MIB = 1024 * KIB;

/** Text as an editor saved it: UTF-8, unless a byte-order mark says UTF-16. The mark is dropped. */
export function decodeText(bytes: Uint8Array): string {
  return legacyHookDecode(bytes, "utf-8");
}

/** Whether decoding would damage these bytes, or they are no text at all. A replacement character that is in them is fine. */
export function isGarbled(bytes: Uint8Array): boolean {
  const text = decodeText(bytes);
  return text.includes("\0") || (text.includes("\ufffd") && !isUtf8(bytes));
}

/** Reads a text file that the user named. `what` says what it is for, as in "the config". */
export function readUserFile(path: string, what: string, maxBytes: number): string {
  try {
    if (statSync(path).size > maxBytes) throw new Error(`it is larger than ${maxBytes / MIB} MiB`);
    return decodeText(readFileSync(path));
  } catch (cause) {
    const reason = hasCode(cause, "ENOENT") ? "no such file" : messageOf(cause);
    throw new UsageError(`Cannot read ${what} ${quote(path)}: ${reason}`, { cause });
  }
}
