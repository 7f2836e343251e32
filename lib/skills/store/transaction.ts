// New skills and the new lock file are written to `staging`. Renaming that to `ready` commits the change: from then
// on it is only renames, which the next command finishes if this one is killed.
import {
  existsSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  renameSync,
  rmdirSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { writeFileAtomically } from "../../base/atomic_write.ts";
import { Failure, messageOf, quote } from "../../base/errors.ts";
import { acquireLock, removeIfEmpty } from "../../base/lock.ts";
import { READY_FOLDER, skillFileAmong, WORK_FOLDER } from "../skill.ts";
import type { Bundle } from "../sources/bundle.ts";
import { formatLock, type Lock, readLock } from "./lock_file.ts";
import { LOCK_FILE } from "./names.ts";

const STAGING_FOLDER = `${WORK_FOLDER}/staging`;
const BACKUP_FOLDER = `${WORK_FOLDER}/backups`;
const MUTEX_FOLDER = `${WORK_FOLDER}/lock`;

/** Where each replaced or removed skill went, by name. */
type Backups = Map<string, string>;

export interface Store {
  /** Change it, then call `commit`. */
  lock: Lock;
  commit(bundles: Bundle[], removed?: string[]): Backups;
}

export function isInterrupted(destination: string): boolean {
  return existsSync(join(destination, READY_FOLDER));
}

export async function finishInterrupted(destination: string, signal: AbortSignal): Promise<void> {
  if (isInterrupted(destination)) await changeStore(destination, signal, () => {});
}

/** Runs `change` as the only writer of `destination`. */
export async function changeStore<T>(
  destination: string,
  signal: AbortSignal,
  change: (store: Store) => T,
): Promise<T> {
  let release: (() => void) | undefined;
  try {
    mkdirSync(destination, { recursive: true });
    refuseLinks(destination);
    ({ release } = await acquireLock(join(destination, MUTEX_FOLDER), { signal }));
    signal.throwIfAborted();
    if (isInterrupted(destination)) swapIn(destination, []);
    const lock = readLock(destination);
    const commit = (bundles: Bundle[], removed: string[] = []): Backups => {
      stage(destination, bundles, lock);
      return swapIn(destination, removed);
    };
    return change({ lock, commit });
  } catch (cause) {
    if (!(cause instanceof Error && "syscall" in cause)) throw cause;
    throw new Failure("write_failed", `Cannot write to ${quote(destination)}: ${messageOf(cause)}`, { cause });
  } finally {
    release?.();
    if (release) removeIfEmpty(join(destination, WORK_FOLDER));
  }
}

/** The destination may be in a checkout, where a link could lead our writes out of it. */
function refuseLinks(destination: string): void {
  for (const folder of [WORK_FOLDER, STAGING_FOLDER, READY_FOLDER, BACKUP_FOLDER, MUTEX_FOLDER]) {
    const path = join(destination, folder);
    if (lstatSync(path, { throwIfNoEntry: false })?.isDirectory() === false) {
      throw new Failure("refused", `Cannot use ${quote(path)}: it is a link or a file; remove it`);
    }
  }
}

function stage(destination: string, bundles: Bundle[], lock: Lock): void {
  const staging = join(destination, STAGING_FOLDER);
  rmSync(staging, { recursive: true, force: true });
  try {
    mkdirSync(staging);
    for (const { name, files } of bundles) {
      for (const [path, { bytes, executable }] of files) {
        const file = join(staging, name, path);
        mkdirSync(dirname(file), { recursive: true });
        writeFileSync(file, bytes, { flag: "wx", mode: executable ? 0o755 : 0o644 });
      }
    }
    writeFileAtomically(join(staging, LOCK_FILE), formatLock(lock, destination));
    renameSync(staging, join(destination, READY_FOLDER));
  } finally {
    rmSync(staging, { recursive: true, force: true });
  }
}

function swapIn(destination: string, removed: string[]): Backups {
  const ready = join(destination, READY_FOLDER);
  const backups: Backups = new Map();
  let folder: string | undefined;
  const setAside = (name: string): void => {
    if (!lstatSync(join(destination, name), { throwIfNoEntry: false })) return;
    const backup = join(folder ??= newBackupFolder(destination), name);
    renameSync(join(destination, name), backup);
    backups.set(name, backup);
  };
  const names = readdirSync(ready);
  removed.forEach(setAside);
  for (const name of names.filter((name) => name !== LOCK_FILE)) {
    setAside(name);
    renameSync(join(ready, name), join(destination, name));
  }
  if (names.includes(LOCK_FILE)) renameSync(join(ready, LOCK_FILE), join(destination, LOCK_FILE));
  rmdirSync(ready);
  backups.forEach(retire);
  return backups;
}

function newBackupFolder(destination: string): string {
  mkdirSync(join(destination, BACKUP_FOLDER), { recursive: true });
  writeFileAtomically(join(destination, WORK_FOLDER, ".gitignore"), "*\n");
  const time = new Date().toISOString().replaceAll(/[-:]|\.\d+/g, "");
  return mkdtempSync(join(destination, BACKUP_FOLDER, `${time}-`));
}

/** Other agents scan the destination too, and would load a backup as a skill. */
function retire(backup: string): void {
  const names = lstatSync(backup).isDirectory() ? readdirSync(backup) : [];
  const name = skillFileAmong(names);
  if (!name) return;
  let retired = `${name}.bak`;
  while (names.includes(retired)) retired += ".bak";
  renameSync(join(backup, name), join(backup, retired));
}
