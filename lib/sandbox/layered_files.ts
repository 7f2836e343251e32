// Programs see a layered folder with their changes on it, so the callbacks must look among those first.
import { basename, dirname, join, resolve } from "node:path";
import { isInside } from "../base/paths.ts";
import { trace } from "./links.ts";
import type { Policy } from "./policy.ts";

/** A real path among the changes, which lie in `root`. */
interface Change {
  file: string;
  root: string;
}

/** The file that a program has made or changed under one of these names, if any. */
export function changedFile(policy: Policy, names: string[]): Change | undefined {
  return amongChanges(policy, names).find(({ file }) => trace(file).stats?.isFile());
}

/** Where a file of one of these names belongs, if a program has made or changed its folder. */
export function changedFolder(policy: Policy, names: string[]): Change | undefined {
  const folder = amongChanges(policy, names.map(dirname)).find(({ file }) => trace(file).stats?.isDirectory());
  return folder && { ...folder, file: join(folder.file, basename(names[0]!)) };
}

function amongChanges({ layers }: Policy, names: string[]): Change[] {
  return [...layers ?? []].flatMap(([folder, root]) =>
    names.map((name) => resolve(name)).filter((name) => isInside(name, folder))
      .map((name) => ({ file: trace(root + name.slice(folder.length)).real, root }))
      .filter(({ file }) => isInside(file, root))
  );
}
