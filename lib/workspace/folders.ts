// Where copies and saved patches live. Not in the temporary folder: a copy may hold the only record of an agent's work.
import { existsSync, mkdirSync, readdirSync, renameSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { writeFileAtomically } from "../base/atomic_write.ts";
import { hasCode } from "../base/errors.ts";
import { isRunning } from "../base/lock.ts";
import { realPath } from "../base/paths.ts";
import type { Config } from "../config/schema.ts";

const copiesFolder = (config: Config): string => realPath(join(config.file_state_dir, "worktrees"));

/** A container that starts again gets its old process id, so that alone does not make a folder ours. */
const ours = new Set<string>();

/** A folder's name says which process it belongs to. */
function newName(config: Config): string {
  const name = `${process.pid}_${crypto.randomUUID().slice(0, 8)}_${hostname()}`;
  ours.add(name);
  return join(copiesFolder(config), name);
}

export function newFolder(config: Config): string {
  const folder = newName(config);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  return folder;
}

/**
 * Takes over the folders of processes that have ended. A lock
 * would not do here, since it takes a suspended holder for a dead one.
 */
export function adoptAbandoned(config: Config): string[] {
  const parent = copiesFolder(config);
  return (existsSync(parent) ? readdirSync(parent) : []).flatMap((name) => {
    const [, pid, host] = /^(\d+)_[0-9a-f]{8}_(.*)$/.exec(name) ?? [];
    if (ours.has(name) || host !== hostname() || (Number(pid) !== process.pid && isRunning(Number(pid)))) return [];
    const adopted = newName(config);
    try {
      renameSync(join(parent, name), adopted);
      return [adopted];
    } catch (error) {
      if (hasCode(error, "ENOENT")) return []; // Another run was quicker.
      throw error;
    }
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
