import { lstatSync, readlinkSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, resolve, sep } from "node:path";
import { hasCode, lacksPermission, UsageError } from "./errors.ts";

export const MAX_LINKS = 40;

/** A container may run us under an id that has no account, and with no variables. */
export function homeFolder(): string {
  try {
    const home = homedir();
    if (home) return home;
  } catch (error) {
    if (lacksPermission(error)) throw error;
  }
  throw new UsageError(
    "Cannot find your home folder: HOME is not set, and this user has no account; set HOME to a writable folder",
  );
}

/** An absolute path from one that a user wrote: `~` is their home, and a relative one starts at `from`. */
export function resolveUserPath(path: string, from = "."): string {
  return path === "~" || path.startsWith("~/") ? join(homeFolder(), path.slice(1)) : resolve(from, path);
}

/** Whether `path` is `root` or lies under it. Both must be absolute and normalised. */
export function isInside(path: string, root: string): boolean {
  return path === root || path.startsWith(root.endsWith(sep) ? root : root + sep);
}

/** Where an absolute path really leads, whether or not it exists yet. Dangling links are followed too. */
export function realPath(path: string): string {
  return follow(path, 0);
}

/** Where a path that a user wrote really leads. */
export function realUserPath(path: string): string {
  return realPath(resolveUserPath(path));
}

function follow(path: string, links: number): string {
  try {
    return realpathSync.native(path);
  } catch (error) {
    // Deno would refuse any use of it too.
    if (lacksPermission(error)) return resolve(path);
    if (!hasCode(error, "ENOENT") || links > MAX_LINKS) throw error;
  }
  // With no /proc Bun finds no path at all, and then these steps do the whole job.
  if (dirname(path) === path) return resolve(path);
  const folder = follow(dirname(path), links);
  const leaf = join(folder, basename(path));
  if (!lstatSync(leaf, { throwIfNoEntry: false })?.isSymbolicLink()) return leaf;
  const target = readlinkSync(leaf);
  return follow(isAbsolute(target) ? target : `${folder}/${target}`, links + 1);
}
