import { structuredPatch } from "diff";
import { join } from "node:path";
import { decodeText } from "../../base/text.ts";
import { type Bundle, skillFile } from "../sources/bundle.ts";
import { readListedFile } from "../sources/folder.ts";
import { driftOf, snapshotOf } from "./drift.ts";
import { withLockedEnds } from "./line_ends.ts";
import { type Locked, lockedOf } from "./lock_file.ts";

/** Comparing costs the square of the number of changed lines. */
const MAX_EDITS = 2000;

/** A unified diff from the installed copy to `bundle`. */
export function diffOf(bundle: Bundle, destination: string, locked: Locked): string {
  const folder = join(destination, bundle.name);
  const present = snapshotOf(folder, locked) ?? { files: {}, executable: [] };
  return driftOf(present, lockedOf(bundle)).map(({ file, change }) => {
    const path = `${bundle.name}/${file}`;
    const incoming = bundle.files.get(file);
    if (change === "mode") return `${path} is ${incoming?.executable ? "now" : "no longer"} executable\n`;
    const isReadable = change !== "added" && present.files[file] !== "";
    const old = isReadable && withLockedEnds(skillFile(readListedFile(join(folder, file)), false), locked.files[file]);
    const before = old ? decodeText(old.bytes) : "";
    const after = incoming ? decodeText(incoming.bytes) : "";
    if ([before, after].some((text) => text.includes("\0"))) {
      return `Binary file ${path} ${change === "missing" ? "removed" : change}\n`;
    }
    // The library's own header would spell a Japanese path in octal.
    const hunks = structuredPatch("", "", before, after, "", "", { maxEditLength: MAX_EDITS })?.hunks.map((hunk) =>
      `@@ -${hunk.oldStart},${hunk.oldLines} +${hunk.newStart},${hunk.newLines} @@\n${hunk.lines.join("\n")}\n`
    );
    const marked = (mark: string, text: string): string => text && `${text.trimEnd().replaceAll(/^/gm, mark)}\n`;
    return `--- a/${path}\n+++ b/${path}\n${hunks?.join("") ?? marked("-", before) + marked("+", after)}`;
  }).join("");
}
