import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { Failure, quote } from "../../base/errors.ts";
import { foldName, skillFileAmong, unknownSkill } from "../skill.ts";
import type { OpenOptions } from "../sources/open.ts";
import { formatSource } from "../sources/source.ts";
import { type Drift, driftOf, formatDrift, snapshotOf } from "./drift.ts";
import { hasLock, type Lock, lockedOf, type LockedSkill, readLock } from "./lock_file.ts";
import { isFolderName, LOCK_FILE } from "./names.ts";
import { refetch } from "./refetch.ts";
import { changeStore } from "./transaction.ts";

export type Verified = LockedSkill & { drift: Drift[] };

/** The locked skills that `words` name, or all of them. Without a lock file there is nothing to vouch for. */
export function lockedSkills(destination: string, words: string[]): LockedSkill[] {
  if (!hasLock(destination)) {
    throw new Failure("not_found", `No ${LOCK_FILE} in ${quote(destination)}: install a skill first, or pass --dest`);
  }
  const lock = readLock(destination);
  const names = words.length ? resolveNames(words, [...lock.keys()], `it is not in ${LOCK_FILE}`) : [...lock.keys()];
  return names.map((name) => ({ name, ...lock.get(name)! }));
}

function resolveNames(words: string[], names: string[], hint: string): string[] {
  const resolved = words.map((word) => {
    const name = names.includes(word) ? word : names.find((known) => foldName(known) === foldName(word));
    if (name === undefined) throw unknownSkill(word, names, hint);
    return name;
  });
  return [...new Set(resolved)];
}

export function verifySkills(destination: string, words: string[]): Verified[] {
  return lockedSkills(destination, words)
    .map((skill) => ({ ...skill, drift: driftOf(skill, snapshotOf(join(destination, skill.name), skill)) }));
}

/** Skills directly in `destination` that were put there by other means. */
export function unlockedSkills(destination: string, lock: Pick<Lock, "has">): string[] {
  const isSkill = (path: string): boolean =>
    existsSync(path) && statSync(path).isDirectory() && skillFileAmong(readdirSync(path)) !== undefined;
  if (!existsSync(destination)) return [];
  return readdirSync(destination).filter((name) =>
    !lock.has(name) && isFolderName(name) && isSkill(join(destination, name))
  ).sort();
}

export interface Restored {
  /** Where each changed copy went. */
  backups: Map<string, string>;
  failures: Map<string, unknown>;
}

/** Puts back each skill whose source still gives exactly the locked files. The lock file's content does not change. */
export async function restoreSkills(skills: LockedSkill[], options: OpenOptions, dryRun = false): Promise<Restored> {
  const { bundles, failures } = await refetch(skills, options);
  const locked = new Map(skills.map((skill) => [skill.name, skill]));
  const exact = bundles.filter((bundle) => {
    const drift = driftOf(locked.get(bundle.name)!, lockedOf(bundle));
    if (drift.length === 0) return true;
    const why = `${formatSource(bundle.source)} no longer matches the lock file (${formatDrift(drift)})`;
    failures.set(bundle.name, new Failure("refused", `${why}; review the change with \`skills update\``));
    return false;
  });
  if (dryRun || exact.length === 0) return { backups: new Map(), failures };
  const backups = await changeStore(options.destination, options.signal, ({ lock, commit }) => {
    const moved = exact.find((bundle) => driftOf(lockedOf(bundle), lock.get(bundle.name)).length);
    if (moved) throw new Failure("refused", `Cannot restore ${quote(moved.name)}: its lock changed meanwhile`);
    return commit(exact);
  });
  return { backups, failures };
}

/** The folders in `destination` that `words` name, locked or not. */
export function removableSkills(destination: string, words: string[]): string[] {
  const lock = readLock(destination);
  const names = [...lock.keys(), ...unlockedSkills(destination, lock)];
  return resolveNames(words, names, `it is not a folder of ${quote(destination)}`);
}

/** Resolves to where each skill's backup is. */
export function removeSkills(destination: string, names: string[], signal: AbortSignal): Promise<Map<string, string>> {
  return changeStore(destination, signal, ({ lock, commit }) => {
    for (const name of names) lock.delete(name);
    return commit([], names);
  });
}
