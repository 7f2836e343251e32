// Where copies and saved patches live. Not in the temporary folder: a copy may hold the only record of an agent's work.
import { mkdirSync, renameSync } from "node:fs";
import { hostname } from "node:os";
import { basename, join } from "node:path";
import process from "node:process";
import { writeFileAtomically } from "../base/atomic_write.ts";
import { isAbandoned, type Lock, tryLock } from "../base/lock.ts";
import { realPath } from "../base/paths.ts";
import type { Config } from "../config/schema.ts";
import { entriesOf } from "../sandbox/links.ts";

const copiesFolder = (config: Config): string => realPath(join(config.file_state_dir, "worktrees"));

/** The locks on this process's folders. Each lasts until its folder is removed or kept. */
const owned = new Set<Lock>();

function own(folder: string): boolean {
  for (const lock of owned) if (!lock.isHeld() && owned.delete(lock)) lock.release();
  const lock = tryLock(folder);
  if (lock) owned.add(lock);
  return lock !== undefined;
}

export function newFolder(config: Config): string {
  const folder = join(copiesFolder(config), `${process.pid}_${crypto.randomUUID().slice(0, 8)}_${hostname()}`);
  return own(folder) ? folder : newFolder(config);
}

/** Takes over the folders of processes that have ended. */
export function adoptAbandoned(config: Config): string[] {
  return entriesOf(copiesFolder(config)).filter((folder) => {
    const [, pid, host] = /^(\d+)_[0-9a-f]{8}_(.*)$/.exec(basename(folder)) ?? [];
    return pid && isAbandoned(folder, host === hostname() ? Number(pid) : undefined) && own(folder);
  });
}

/** Gives a folder a name that no process owns, so that it stays until the user removes it. */
export function keepFolder(config: Config, folder: string): string {
  const kept = join(copiesFolder(config), `kept_${crypto.randomUUID().slice(0, 8)}`);
  renameSync(folder, kept);
  return kept;
}

/** Returns the path of the new file. */
export function savePatch(config: Config, name: string, patch: string): string {
  const folder = join(config.file_state_dir, "patches");
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const path = join(folder, `${name.replaceAll(/[^\w.-]/g, "_").slice(0, 100)}.patch`);
  writeFileAtomically(path, patch, 0o600);
  return path;
}
