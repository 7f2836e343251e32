import { lstatSync, readlinkSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, resolve, sep } from "node:path";
import { hasCode, lacksPermission } from "./errors.ts";

/** An absolute path from one that a user wrote: `~` is their home, and a relative one starts at `from`. */
export function resolveUserPath(path: string, from = "."): string {
  return path === "~" || path.startsWith("~/") ? join(homedir(), path.slice(1)) : resolve(from, path);
}

/** Whether `path` is `root` or lies under it. Both must be absolute and normalised. */
export function isInside(path: string, root: string): boolean {
  return path === root || path.startsWith(root.endsWith(sep) ? root : root + sep);
}

/** Where an absolute path really leads, whether or not it exists yet. Dangling links are followed too. */
export function realPath(path: string): string {
  try {
    return realpathSync.native(path);
  } catch (error) {
    // Deno would refuse any use of it too.
    if (lacksPermission(error)) return resolve(path);
    if (!hasCode(error, "ENOENT")) throw error;
  }
  const folder = realPath(dirname(path));
  const leaf = join(folder, basename(path));
  if (!lstatSync(leaf, { throwIfNoEntry: false })?.isSymbolicLink()) return leaf;
  const target = readlinkSync(leaf);
  return realPath(isAbsolute(target) ? target : `${folder}/${target}`);
}
