// File access on behalf of a confined program or a model. It runs with our rights, so the policy is all that holds it.
import { closeSync, fstatSync, readSync, type Stats } from "node:fs";
import { Failure, quote } from "../base/errors.ts";
import { changedFile, changedFolder } from "./layered_files.ts";
import { deepestRoot, outermost, statOf } from "./links.ts";
import { checkAccess, type Policy, rootsFor } from "./policy.ts";
import { openWithoutLinks, replaceWithoutLinks } from "./without_links.ts";

/** Throws a `Failure` (`denied`, `not_a_file`, `too_large`), or the system's error, such as `ENOENT`. */
export function readConfined(policy: Policy, path: string, maxBytes: number): Uint8Array {
  const real = checkAccess(policy, path, "read");
  requireFile(statOf(real), "read", path);
  const { file, root } = changedFile(policy, [path, real]) ?? { file: real, root: writableRootOf(policy, real) };
  const descriptor = openWithoutLinks(file, root);
  try {
    const stats = fstatSync(descriptor);
    requireFile(stats, "read", path);
    if (stats.size > maxBytes) {
      throw new Failure("too_large", `Cannot read ${quote(path)}: it is over ${maxBytes} bytes`);
    }
    return readUpTo(descriptor, stats.size);
  } finally {
    closeSync(descriptor);
  }
}

/** Replaces the file atomically, keeping its mode, and makes missing folders. Throws as `readConfined` does. */
export function writeConfined(policy: Policy, path: string, content: string | Uint8Array): void {
  const real = checkAccess(policy, path, "write");
  requireFile(statOf(real), "write", path);
  const { file, root } = changedFile(policy, [path, real]) ?? changedFolder(policy, [path, real]) ??
    { file: real, root: writableRootOf(policy, real)! };
  replaceWithoutLinks(file, root, content, { contested: policy.inForce });
}

/** Below this folder a confined program can swap any name for a link. */
function writableRootOf(policy: Policy, real: string): string | undefined {
  return deepestRoot(real, outermost(rootsFor(policy, "write")));
}

function requireFile(stats: Stats | undefined, action: string, path: string): void {
  if (stats && !stats.isFile()) {
    throw new Failure("not_a_file", `Cannot ${action} ${quote(path)}: it is not a regular file`);
  }
}

/** A file that grows meanwhile is read no further. */
function readUpTo(descriptor: number, size: number): Uint8Array {
  const bytes = new Uint8Array(size);
  let filled = 0;
  for (let count = 1; count && filled < size; filled += count) {
    count = readSync(descriptor, bytes, filled, size - filled, filled);
  }
  return bytes.subarray(0, filled);
}
