import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join, relative, resolve } from "node:path";
import process from "node:process";
import * as z from "zod";
import { messageOf, quote, UsageError } from "../../base/errors.ts";
import { isInside, realPath } from "../../base/paths.ts";
import { MIB, readUserFile } from "../../base/text.ts";
import { validate } from "../../config/validate.ts";
import type { Bundle } from "../sources/bundle.ts";
import type { Source } from "../sources/source.ts";
import { isFolderName, LOCK_FILE, pathProblem } from "./names.ts";

const VERSION = 1;
const MAX_LOCK_BYTES = 128 * MIB;

export type Locked = z.output<typeof lockSchema>["skills"][string];

export type LockedSkill = Locked & { name: string };

/** By skill name. */
export type Lock = Map<string, Locked>;

// A lock file may come from a checkout, so its names and paths are checked like a source's.
const lockSchema = z.object({
  version: z.literal(VERSION, `this release reads version ${VERSION}; upgrade mistermorph`),
  skills: z.record(
    z.string().refine(isFolderName),
    z.object({
      source: z.object({
        type: z.enum(["builtin", "local", "url", "git"]),
        location: z.string(),
        path: z.string().optional(),
        ref: z.string().optional(),
      }),
      commit: z.string().regex(/^[0-9a-f]{40,64}$/, "expected a full commit id").optional(),
      /** The SHA-256 of each file, by path. */
      files: z.record(z.string().refine((path) => !pathProblem(path)), z.string().length(64, "expected a SHA-256")),
      executable: z.array(z.string()),
    }),
  ),
});

export function hasLock(destination: string): boolean {
  return existsSync(join(destination, LOCK_FILE));
}

/** Empty when there is no lock file. */
export function readLock(destination: string): Lock {
  if (!hasLock(destination)) return new Map();
  const path = join(destination, LOCK_FILE);
  const text = readUserFile(path, "the lock file", MAX_LOCK_BYTES);
  let tree: unknown;
  try {
    tree = JSON.parse(text);
  } catch (cause) {
    throw new UsageError(`Invalid lock file ${quote(path)}: ${messageOf(cause)}`, { cause });
  }
  const lock: Lock = new Map(Object.entries(validate(lockSchema, tree, `lock file ${quote(path)}`).skills));
  const start = realPath(destination);
  for (const { source } of lock.values()) {
    if (source.type === "local") source.location = resolve(start, source.location);
  }
  return lock;
}

export function formatLock(lock: Lock, destination: string): string {
  const [start, project] = [realPath(destination), process.cwd()];
  const inProject = isInside(start, project) && !isInside(realPath(homedir()), project);
  // A project that holds both a skill's source and its copy can be checked out anywhere.
  const portable = (source: Source): Source =>
    inProject && source.type === "local" && isInside(source.location, project)
      ? { ...source, location: relative(start, source.location) }
      : source;
  const skills = [...lock].sort(byKey).map(([name, locked]) => [name, { ...locked, source: portable(locked.source) }]);
  return `${JSON.stringify({ version: VERSION, skills: Object.fromEntries(skills) }, null, 2)}\n`;
}

export function lockedOf({ source, commit, files }: Bundle): Locked {
  const sorted = [...files].sort(byKey);
  return {
    source,
    commit,
    files: Object.fromEntries(sorted.map(([path, { sha256 }]) => [path, sha256])),
    executable: sorted.filter(([, { executable }]) => executable).map(([path]) => path),
  };
}

function byKey([a]: [string, unknown], [b]: [string, unknown]): number {
  return a < b ? -1 : 1;
}
