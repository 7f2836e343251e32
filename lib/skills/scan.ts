import { type Dirent, existsSync, readdirSync, statSync } from "node:fs";
import { basename } from "node:path";
import { hasCode, messageOf, quote } from "../base/errors.ts";
import { realPath } from "../base/paths.ts";
import { isIgnoredFolder, READY_FOLDER, skillFileAmong, type SkillWarning } from "./skill.ts";

const MAX_DEPTH = 32;
const MAX_FOLDERS = 1_000_000;

/** A skill file that has been found, and not yet read. */
export interface Location {
  id: string;
  /** The real folder of the root that it was found under. */
  root: string;
  /** The real folder. */
  folder: string;
  file: string;
  /** Where `file` leads, if it is a link. */
  fileTarget?: string;
}

/** Finds the skill files under `roots`, in a stable order. Linked folders are followed, except out of a skill. */
export function scanRoots(
  roots: string[],
  isPrivate: (path: string) => boolean,
): { locations: Location[]; warnings: SkillWarning[] } {
  const locations: Location[] = [];
  const warnings: SkillWarning[] = [];
  const visited = new Set<string>();

  function attempt(path: string, step: () => void): void {
    try {
      step();
    } catch (error) {
      const reason = hasCode(error, "ENOENT", "ELOOP") ? "the link leads nowhere" : messageOf(error);
      warnings.push({ path, message: `Skipped: ${reason}` });
    }
  }

  function refusePrivate(path: string): string {
    if (isPrivate(path)) throw new Error(`it would open the private path ${quote(path)} to agents`);
    return path;
  }

  function record(entry: Dirent, root: string, folder: string, id: string): void {
    const file = `${folder}/${entry.name}`;
    attempt(file, () => {
      refusePrivate(folder);
      const fileTarget = entry.isSymbolicLink() ? refusePrivate(realPath(file)) : undefined;
      if (!(fileTarget ? statSync(fileTarget) : entry).isFile()) throw new Error("it is not a regular file");
      locations.push({ id: id || basename(folder), root, folder, file, fileTarget });
    });
  }

  function visit(root: string, folder: string, id: string, depth: number, inSkill: boolean): void {
    if (visited.has(folder) || visited.size > MAX_FOLDERS) return;
    if (depth > MAX_DEPTH) throw new Error(`it is more than ${MAX_DEPTH} folders deep`);
    if (visited.add(folder).size > MAX_FOLDERS) throw new Error(`the scan stops at ${MAX_FOLDERS} folders`);
    const entries = readdirSync(folder, { withFileTypes: true }).sort((a, b) => a.name < b.name ? -1 : 1);
    const skillFile = skillFileAmong(entries.map((entry) => entry.name));
    if (skillFile) record(entries.find((entry) => entry.name === skillFile)!, root, folder, id);
    const closed = inSkill || (skillFile !== undefined && depth > 0);
    const descend = (name: string, real: string): void =>
      visit(root, real, id ? `${id}/${name}` : name, depth + 1, closed);
    const inner = entries.filter((entry) =>
      !entry.isFile() && entry.name !== skillFile && !isIgnoredFolder(entry.name)
    );
    // Real folders go first, so that a link to one of them never takes its id.
    for (const entry of inner) {
      const path = `${folder}/${entry.name}`;
      if (entry.isDirectory()) attempt(path, () => descend(entry.name, path));
    }
    for (const entry of closed ? [] : inner.filter((entry) => entry.isSymbolicLink())) {
      const path = `${folder}/${entry.name}`;
      attempt(path, () => {
        const real = realPath(path);
        if (visited.has(real)) throw new Error(`it is a duplicate link to ${quote(real)}`);
        if (statSync(real).isDirectory()) descend(entry.name, refusePrivate(real));
      });
    }
  }

  for (const root of roots) {
    attempt(root, () => {
      const real = realPath(root);
      visit(real, real, "", 0, false);
      // Between the two renames of a swap, the new copy is the only one.
      const ready = `${real}/${READY_FOLDER}`;
      if (!existsSync(ready) || realPath(ready) !== ready) return;
      for (const entry of readdirSync(ready, { withFileTypes: true })) {
        const isAway = entry.isDirectory() && !existsSync(`${real}/${entry.name}`);
        if (isAway) visit(real, `${ready}/${entry.name}`, entry.name, 1, false);
      }
    });
  }
  return { locations, warnings };
}
