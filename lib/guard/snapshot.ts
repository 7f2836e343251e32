import { chmodSync, mkdirSync, readFileSync, readlinkSync, renameSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { writeFileAtomically } from "../base/atomic_write.ts";
import { Failure, hasCode, quote } from "../base/errors.ts";
import { copyTree } from "../sandbox/copy_tree.ts";
import { inFolder } from "../sandbox/held_folder.ts";
import { entriesOf, ifReachable, statOf } from "../sandbox/links.ts";
import { removeTree } from "../sandbox/remove_tree.ts";
import { makeLink } from "../sandbox/without_links.ts";

const MAX_PLACE_MIB = 128;

/** What was at a path. A file's content is in base64. */
export type Snapshot =
  | { kind: "absent" | "special" }
  | { kind: "link"; target: string }
  | { kind: "file"; mode: number; content: string }
  | { kind: "folder"; entries: [name: string, snapshot: Snapshot][] };

export const ABSENT: Snapshot = { kind: "absent" };

/** Moves what is at a path out of the way, and reports it. */
export type Displace = (path: string) => void;

export function takeSnapshot(path: string, budget = { bytes: MAX_PLACE_MIB * 1024 * 1024 }): Snapshot {
  const stats = statOf(path);
  if (!stats) return ABSENT;
  if ((budget.bytes -= stats.size) < 0) {
    const why =
      `the protected place that holds it is over ${MAX_PLACE_MIB} MiB; install bubblewrap, which needs no copy`;
    throw new Failure("sandbox_unavailable", `Cannot protect ${quote(path)}: ${why}`);
  }
  if (stats.isSymbolicLink()) return { kind: "link", target: readlinkSync(path) };
  if (stats.isDirectory()) {
    return { kind: "folder", entries: entriesOf(path).map((entry) => [basename(entry), takeSnapshot(entry, budget)]) };
  }
  const content = stats.isFile() ? ifReachable(() => readFileSync(path, "base64")) : undefined;
  return content === undefined ? { kind: "special" } : { kind: "file", mode: stats.mode & 0o777, content };
}

/** Makes `path` what it was, touching only what differs. */
export function restoreSnapshot(path: string, snapshot: Snapshot, displace: Displace): void {
  if (!matches(path, snapshot)) {
    displace(path);
    if (snapshot.kind === "absent") return;
    mkdirSync(dirname(path), { recursive: true });
    inFolder(path, (held) => create(held, snapshot));
  }
  if (snapshot.kind !== "folder") return;
  unlock(path);
  const known = new Map(snapshot.entries);
  for (const name of new Set([...known.keys(), ...entriesOf(path).map((entry) => basename(entry))])) {
    restoreSnapshot(join(path, name), known.get(name) ?? ABSENT, displace);
  }
}

function matches(path: string, snapshot: Snapshot): boolean {
  const stats = statOf(path);
  switch (snapshot.kind) {
    case "absent":
      return !stats;
    case "special":
      return true;
    case "link":
      return !!stats?.isSymbolicLink() && readlinkSync(path) === snapshot.target;
    case "folder":
      return !!stats?.isDirectory();
    case "file":
      return !!stats?.isFile() && (stats.mode & 0o777) === snapshot.mode && stats.size <= snapshot.content.length &&
        readFileSync(path, "base64") === snapshot.content;
  }
}

function create(name: string, snapshot: Snapshot): void {
  if (snapshot.kind === "link") makeLink(snapshot.target, name);
  if (snapshot.kind === "folder") mkdirSync(name);
  if (snapshot.kind === "file") {
    writeFileAtomically(name, Uint8Array.fromBase64(snapshot.content), snapshot.mode);
    if ((statOf(name)!.mode & 0o777) !== snapshot.mode) chmodSync(name, snapshot.mode);
  }
}

/** A program can take our own rights from a folder, to keep us from seeing or undoing what it did there. */
export function unlock(folder: string, needed = 0o500): void {
  const stats = statOf(folder);
  if (stats?.isDirectory() && (stats.mode & needed) !== needed) chmodSync(folder, stats.mode | 0o700);
}

/** The user may have made the change while the agent ran, so what is taken away is kept. */
export function moveAside(path: string, destination: string): void {
  mkdirSync(dirname(destination), { recursive: true, mode: 0o700 });
  for (const folder of [dirname(path), path]) unlock(folder, 0o700);
  inFolder(path, (held) => {
    try {
      renameSync(held, destination);
    } catch (error) {
      if (!hasCode(error, "EXDEV")) throw error;
      copyTree(held, destination);
      removeTree(held);
    }
  });
}
