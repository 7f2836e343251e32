// With `core.autocrlf`, git gives a checkout other line ends than those that were hashed.
import { Buffer } from "node:buffer";
import { type SkillFile, skillFile } from "../sources/bundle.ts";

/**
 * The file with the line ends that give it the locked hash, or else as it is. As in git, all ends change or none:
 * one added carriage return could cut a continued shell line in two.
 */
export function withLockedEnds(file: SkillFile, locked: string | undefined): SkillFile {
  if (locked === undefined || file.sha256 === locked || file.bytes.includes(0)) return file;
  const text = Buffer.from(file.bytes).toString("latin1");
  const isCrlf = text.includes("\r");
  if (isCrlf && /\r(?!\n)|(?<!\r)\n/.test(text)) return file;
  const other = isCrlf ? text.replaceAll("\r\n", "\n") : text.replaceAll("\n", "\r\n");
  const converted = skillFile(Buffer.from(other, "latin1"), file.executable);
  return converted.sha256 === locked ? converted : file;
}
