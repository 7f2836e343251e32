import { closeSync, openSync, readSync } from "node:fs";
import { messageOf } from "../base/errors.ts";
import { decodeText, KIB } from "../base/text.ts";
import { YamlError } from "../base/yaml.ts";
import { type FrontMatter, MAX_FRONT_MATTER_BYTES, parseFrontMatter } from "./front_matter.ts";
import { NOT_UTF8 } from "./skill.ts";

/** Enough for most front matter, so that a long body is neither read nor decoded. */
const FIRST_READ_BYTES = KIB;
const buffer = new Uint8Array(2 * MAX_FRONT_MATTER_BYTES);

/** A file's front matter. Throws an error that says why it cannot be read. */
export function readFrontMatter(path: string): FrontMatter | undefined {
  const descriptor = openSync(path, "r");
  const head = (bytes: number): string => decodeText(buffer.subarray(0, readSync(descriptor, buffer, 0, bytes, 0)));
  try {
    const start = head(FIRST_READ_BYTES);
    if (start.includes("\0")) throw new Error(`it is ${NOT_UTF8}`);
    return parseFrontMatter(/\S\s*\n---\r?\n/.test(start) ? start : head(buffer.length));
  } catch (cause) {
    if (!(cause instanceof YamlError)) throw cause;
    throw new Error(`invalid front matter, line ${cause.line}: ${messageOf(cause)}`, { cause });
  } finally {
    closeSync(descriptor);
  }
}
