import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { Failure, hasCode, messageOf, quote } from "../../base/errors.ts";
import { configFile } from "../../config/file.ts";
import starter from "../../config/starter.yaml" with { type: "text" };
import { statOf } from "../../sandbox/links.ts";
import { note, print, printable, printJson } from "../output.ts";

/** `init`. */
export function init(configFlag: string | undefined, { json }: { json?: boolean }): void {
  const { path } = configFile(configFlag);
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    writeFileSync(path, starter, { flag: "wx", mode: 0o600 });
  } catch (cause) {
    // A file that a full disk left empty would be taken for the user's own the next time.
    if (hasCode(cause, "ENOSPC", "EDQUOT")) rmSync(path, { force: true });
    throw new Failure("write_failed", `Cannot write the config ${quote(path)}: ${whyNot(path, cause)}`, { cause });
  }
  if (json) return printJson({ file: path });
  print(`${printable(path)}\n`);
  note("Wrote a starter config. Edit it, then check it with `mistermorph doctor`.");
}

function whyNot(path: string, cause: unknown): string {
  if (!hasCode(cause, "EEXIST", "ENOTDIR")) return messageOf(cause);
  const stats = statOf(path);
  if (!stats) return "a file is in the way of its folder; name another";
  return stats.isDirectory() ? "it is a folder; name a file" : "it exists already; edit it, or name another";
}
