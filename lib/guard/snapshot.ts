import { chmodSync, mkdirSync, readFileSync, readlinkSync, renameSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { writeFileAtomically } from "../base/atomic_write.ts";
import { Failure, quote } from "../base/errors.ts";
import { MIB } from "../base/text.ts";
import { inFolder } from "../sandbox/held_folder.ts";
import { entriesOf, ifReachable, statOf } from "../sandbox/links.ts";
import { removeTree } from "../sandbox/remove_tree.ts";
import { makeLink } from "../sandbox/without_links.ts";
import { MAX_PLACE_BYTES, type Undoing, unlock } from "./undoing.ts";

/** What was at a path. A file's content is in base64. */
export type Snapshot =
  | { kind: "absent" | "special" }
  | { kind: "link"; target: string }
  | { kind: "file"; mode: number; content: string }
  | { kind: "folder"; entries: [name: string, snapshot: Snapshot][] };

export const ABSENT: Snapshot = { kind: "absent" };

export function takeSnapshot(path: string, budget = { bytes: MAX_PLACE_BYTES }): Snapshot {
  const stats = statOf(path);
  if (!stats) return ABSENT;
  if ((budget.bytes -= stats.size) < 0) {
    const why = `the protected place that holds it is over ${
      MAX_PLACE_BYTES / MIB
    } MiB; install bubblewrap, which needs no copy`;
    throw new Failure("sandbox_unavailable", `Cannot protect ${quote(path)}: ${why}`);
  }
  if (stats.isSymbolicLink()) return { kind: "link", target: readlinkSync(path) };
  if (stats.isDirectory()) {
    return { kind: "folder", entries: entriesOf(path).map((entry) => [basename(entry), takeSnapshot(entry, budget)]) };
  }
  const content = stats.isFile() ? ifReachable(() => readFileSync(path, "base64")) : undefined;
  return content === undefined ? { kind: "special" } : { kind: "file", mode: stats.mode & 0o777, content };
}

/** A file's content byte for byte, with none for a missing one. */
export function textOf(snapshot: Snapshot): string | undefined {
  return snapshot.kind === "file" ? atob(snapshot.content) : snapshot.kind === "absent" ? "" : undefined;
}

/** Makes `path` what it was, touching only what differs. */
export function restoreSnapshot(path: string, snapshot: Snapshot, undoing: Undoing): void {
  if (!matches(path, snapshot)) replace(path, snapshot, undoing);
  if (snapshot.kind !== "folder") return;
  unlock(path);
  const known = new Map(snapshot.entries);
  for (const name of new Set([...known.keys(), ...entriesOf(path).map((entry) => basename(entry))])) {
    const entry = join(path, name);
    undoing.attempt(entry, () => restoreSnapshot(entry, known.get(name) ?? ABSENT, undoing));
  }
}

/** Nothing is taken away until what replaces it has been made. */
function replace(path: string, snapshot: Snapshot, undoing: Undoing): void {
  if (snapshot.kind === "absent") return undoing.displace(path);
  unlock(dirname(path), 0o700);
  if (snapshot.kind === "file" && isFileWithMode(path, snapshot.mode)) {
    return undoing.rewrite(path, Uint8Array.fromBase64(snapshot.content));
  }
  mkdirSync(dirname(path), { recursive: true });
  inFolder(path, (held) => {
    const staged = join(dirname(held), `.${crypto.randomUUID()}.tmp`);
    try {
      create(staged, snapshot);
      undoing.displace(path);
      renameSync(staged, held);
    } finally {
      removeTree(staged);
    }
  });
}

/** Whether there is a file whose content alone may differ, and is small enough to be kept by copying. */
export function isFileWithMode(path: string, mode: number): boolean {
  const stats = statOf(path);
  return !!stats?.isFile() && (stats.mode & 0o777) === mode && stats.size <= MAX_PLACE_BYTES;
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
      return isFileWithMode(path, snapshot.mode) && stats!.size <= snapshot.content.length &&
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
