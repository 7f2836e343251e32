// A glance at the project: which tools it uses, and where it keeps their packages.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { isInside } from "../../base/paths.ts";
import { ancestorsOf, ifReachable, isInsideAny, readSmallFile, statOf } from "../links.ts";
import type { Policy } from "../policy.ts";
import { BUILD_CACHES, HARD_LINKED } from "./facts.ts";

const MAX_SUBFOLDERS = 80;

/** The names in each of its folders, by real path. */
export type Project = Map<string, string[]>;

/** The working folder, those above it in the roots, the first in the two levels below it, and the write roots. */
export function glanceAt({ cwd, readRoots, writeRoots, denyPaths }: Policy): Project {
  const project: Project = new Map();
  const roots = [...readRoots, ...writeRoots];
  /** Gives the folders in it. */
  const list = (folder: string): string[] => {
    if (!isInsideAny(folder, roots) || isInsideAny(folder, denyPaths)) return [];
    const entries = ifReachable(() => readdirSync(folder, { withFileTypes: true })) ?? [];
    project.set(folder, entries.map(({ name }) => name));
    return entries.filter((entry) => entry.isDirectory() && !/^(\.|node_modules$)/.test(entry.name))
      .map(({ name }) => join(folder, name));
  };
  const below = list(cwd).slice(0, MAX_SUBFOLDERS);
  const deeper = below.flatMap(list).slice(0, MAX_SUBFOLDERS - below.length);
  for (const folder of [...deeper, ...ancestorsOf(cwd), ...writeRoots]) if (!project.has(folder)) list(folder);
  return project;
}

/** The paths of the entries that have one of these names. */
export function entriesNamed(project: Project, wanted: string[]): string[] {
  return [...project].flatMap(([folder, names]) =>
    wanted.filter((name) => names.includes(name)).map((name) => join(folder, name))
  );
}

export interface HardLinked {
  path: string;
  /** Folders in it that are written directly. */
  direct: string[];
}

/** The folders in which an edit would reach the user's cache. One that holds a path in `special` keeps its own rules. */
export function hardLinkedIn(project: Project, { writeRoots }: Policy, special: string[]): HardLinked[] {
  const isFolder = (path: string): boolean => !!statOf(path)?.isDirectory();
  const paths = HARD_LINKED.flatMap(([name, file, mark]) =>
    entriesNamed(project, [name]).filter((path) => {
      const marker = join(path, "..", file);
      return isFolder(path) && statOf(marker) &&
        (!mark || statOf(marker)?.isFile() && mark.test(readSmallFile(marker)));
    })
  );
  return [...new Set(paths)]
    .filter((path) => isInsideAny(path, writeRoots))
    .filter((path) => !special.some((other) => isInside(other, path)))
    .map((path) => ({ path, direct: BUILD_CACHES.map((name) => join(path, name)).filter(isFolder) }));
}
