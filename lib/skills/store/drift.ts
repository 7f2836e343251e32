import { lstatSync } from "node:fs";
import { MIB } from "../../base/text.ts";
import { skillFile } from "../sources/bundle.ts";
import { listFolder, readListedFile } from "../sources/folder.ts";
import { withLockedEnds } from "./line_ends.ts";
import type { Locked } from "./lock_file.ts";

/** No installed file is larger, so a larger one has changed without being read. */
const MAX_HASHED_BYTES = 256 * MIB;

export type Snapshot = Pick<Locked, "files" | "executable">;

export interface Drift {
  file: string;
  change: "added" | "missing" | "modified" | "mode";
}

/**
 * What is in an installed skill's place, or `undefined` when nothing is. A link or a device matches no hash.
 * A file that git has given other line ends gets its hash in `locked`.
 */
export function snapshotOf(folder: string, locked?: Snapshot): Snapshot | undefined {
  const stats = lstatSync(folder, { throwIfNoEntry: false });
  if (!stats) return undefined;
  if (!stats.isDirectory()) return { files: { ".": "" }, executable: [] };
  const entries = listFolder(folder);
  const hash = (path: string): string =>
    withLockedEnds(skillFile(readListedFile(`${folder}/${path}`), false), locked?.files[path]).sha256;
  return {
    files: Object.fromEntries(
      entries.map(({ path, kind, size }) => [path, kind === "file" && size <= MAX_HASHED_BYTES ? hash(path) : ""]),
    ),
    executable: entries.filter(({ executable }) => executable).map(({ path }) => path),
  };
}

/** How `actual` differs from `expected`. */
export function driftOf(expected: Snapshot, actual: Snapshot = { files: {}, executable: [] }): Drift[] {
  const [before, after] = [new Set(expected.executable), new Set(actual.executable)];
  return Object.keys({ ...expected.files, ...actual.files }).sort().flatMap((file): Drift | [] => {
    if (!Object.hasOwn(expected.files, file)) return { file, change: "added" };
    if (!Object.hasOwn(actual.files, file)) return { file, change: "missing" };
    if (expected.files[file] !== actual.files[file]) return { file, change: "modified" };
    return before.has(file) === after.has(file) ? [] : { file, change: "mode" };
  });
}

/** The first few differences, for a message. */
export function formatDrift(drift: Drift[]): string {
  const shown = drift.slice(0, 3).map(({ file, change }) => `${file} ${change === "mode" ? "changed mode" : change}`);
  return shown.join(", ") + (drift.length > 3 ? `, and ${drift.length - 3} more` : "");
}
