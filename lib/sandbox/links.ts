import { type Dirent, lstatSync, readdirSync, readFileSync, readlinkSync, type Stats } from "node:fs";
import { dirname, join } from "node:path";
import { hasCode, lacksPermission } from "../base/errors.ts";
import { isInside, MAX_LINKS } from "../base/paths.ts";

export const MAX_FILE_BYTES = 4 * 1024 * 1024;
const UNREACHABLE = ["ENOENT", "ENOTDIR", "EACCES", "ELOOP", "ENAMETOOLONG"];

export interface Link {
  path: string;
  target: string;
}

/** Where a path leads, and each link that it passes on the way. */
export interface Trace {
  real: string;
  links: Link[];
  /** Missing if nothing is there. */
  stats?: Stats;
}

/**
 * The kernel's own folders. Deno refuses to look at them, and each backend provides them itself. What lies in a folder
 * that we hold open is not the kernel's.
 */
function isKernelPath(path: string): boolean {
  return /^\/(proc|sys|dev)(\/|$)/.test(path) && !/^\/(dev\/shm|proc\/self\/fd\/\d+)\//.test(path);
}

export function trace(path: string): Trace {
  const [pending, links] = [path.split("/").reverse(), [] as Link[]];
  let real = "/";
  for (let name; (name = pending.pop()) !== undefined;) {
    if (name === "" || name === ".") continue;
    const next = name === ".." ? dirname(real) : `${real === "/" ? "" : real}/${name}`;
    if (links.length < MAX_LINKS && statOf(next)?.isSymbolicLink()) {
      const target = readlinkSync(next);
      links.push({ path: next, target });
      pending.push(...target.split("/").reverse());
      if (target.startsWith("/")) real = "/";
    } else real = next;
  }
  return { real, links, stats: statOf(real) };
}

/** What is at `path` itself, if we can reach it. */
export function statOf(path: string): Stats | undefined {
  if (seen?.has(path)) return seen.get(path);
  const stats = isKernelPath(path) ? undefined : ifReachable(() => lstatSync(path, { throwIfNoEntry: false }));
  seen?.set(path, stats);
  return stats;
}

let seen: Map<string, Stats | undefined> | undefined;

/** Runs a synchronous step that changes nothing, and looks at each path once in it: most share their first folders. */
export function inOneLook<T>(step: () => T): T {
  seen = new Map();
  try {
    return step();
  } finally {
    seen = undefined;
  }
}

/** The paths of a folder's entries: none if it is not a folder that we can read. */
export function entriesOf(folder: string): string[] {
  return (ifReachable(() => readdirSync(folder)) ?? []).map((name) => join(folder, name));
}

/** As `entriesOf`, but only those of one kind, which costs no look at each. */
export function entriesWhere(folder: string, isWanted: (entry: Dirent) => boolean): string[] {
  const entries = ifReachable(() => readdirSync(folder, { withFileTypes: true })) ?? [];
  return entries.filter(isWanted).map(({ name }) => join(folder, name));
}

export function linksIn(folder: string): string[] {
  return entriesWhere(folder, (entry) => entry.isSymbolicLink());
}

/** A file's text. Anything else, such as a FIFO or a huge file, reads as empty. */
export function readSmallFile(path: string): string {
  const { real, stats } = trace(path);
  return stats?.isFile() && stats.size <= MAX_FILE_BYTES && ifReachable(() => readFileSync(real, "utf8")) || "";
}

/** Deno cannot let us look at a folder without all that is in it, so what it refuses counts as unreachable. */
export function ifReachable<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch (error) {
    if (hasCode(error, ...UNREACHABLE) || lacksPermission(error)) return undefined;
    throw error;
  }
}

export function isInsideAny(path: string, roots: string[]): boolean {
  return roots.some((root) => isInside(path, root));
}

/** The longest of the roots that hold `path`. */
export function deepestRoot(path: string, roots: string[]): string | undefined {
  return roots.filter((root) => isInside(path, root)).sort((a, b) => b.length - a.length)[0];
}

/** The roots that lie in no other. */
export function outermost(roots: string[]): string[] {
  const all = new Set(roots);
  return [...all].filter((root) => !ancestorsOf(root).some((folder) => all.has(folder)));
}

/** The folders above `path`, nearest first. */
export function ancestorsOf(path: string): string[] {
  return path === "/" ? [] : [dirname(path), ...ancestorsOf(dirname(path))];
}

/** The folders strictly between `root` and `path`, outermost first. */
export function foldersBetween(root: string, path: string): string[] {
  return ancestorsOf(path).filter((folder) => folder.length > root.length).reverse();
}
