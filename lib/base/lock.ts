// Locks between processes. The kernel says whether a holder lives, so one that is suspended keeps its lock, and one
// that was killed, in whichever container, frees it at once. A lock is a folder with a locked file in it.
import { lstatSync, mkdirSync, readdirSync, rmdirSync, rmSync, type Stats } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { setTimeout as sleep } from "node:timers/promises";
import { openLockable } from "../runtime/file_lock.ts";
import { hasCode } from "./errors.ts";

/** What a killed holder of the first release left in the folder. */
const OLD_CLAIM = /^\d+_[\da-f-]{36}_/;

export interface Lock extends Disposable {
  /** False once its file was removed, as by `git clean`: another process can then take the same lock. */
  isHeld(): boolean;
  release(): void;
}

export interface LockOptions {
  signal?: AbortSignal;
  /** Called once, if another holder makes us wait. */
  onWait?: () => void;
  /** For a lock that is taken often, or on a full disk: only its folder takes room. */
  keepsFolder?: boolean;
}

const fileIn = (folder: string): string => join(folder, "held");
const look = (path: string): Stats | undefined => lstatSync(path, { throwIfNoEntry: false });

export async function acquireLock(folder: string, { signal, onWait, keepsFolder }: LockOptions = {}): Promise<Lock> {
  for (let attempt = 0;; attempt++) {
    const lock = tryLock(folder, keepsFolder);
    if (lock) return lock;
    if (attempt === 1) onWait?.();
    await sleep(10 + Math.random() * 60);
    signal?.throwIfAborted();
  }
}

/** Nothing if another process holds the lock, or is just taking, releasing or looking at it. */
export function tryLock(folder: string, keepsFolder = false): Lock | undefined {
  const path = fileIn(folder);
  const file = unlessRaced(() => {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    const found = look(path);
    if (found && !found.isFile()) throw new Error(`${JSON.stringify(path)} is not a lock's file; remove it`);
    return openLockable(path, found ? "write" : "create");
  });
  if (!file) return undefined;
  let isOpen = true;
  const isHeld = (): boolean => isOpen && unlessRaced(() => look(path))?.ino === file.inode;
  const release = (): void => {
    if (!isOpen) return;
    try {
      if (isHeld()) removeLock(folder, keepsFolder);
    } finally {
      isOpen = false;
      file.close();
    }
  };
  // The last holder may have removed the file since we opened it.
  if (file.tryLock(true) && isHeld()) return { isHeld, release, [Symbol.dispose]: release };
  file.close();
}

export function isLocked(folder: string): boolean {
  return hasHolder(folder) ?? false;
}

/**
 * For a folder that its maker locks at once. It has no lock's file for that moment, nor if the first release made it.
 * Then all there is to go by is the maker's process id, if it is of this host.
 */
export function isAbandoned(folder: string, pid: number | undefined): boolean {
  return !(hasHolder(folder) ?? (pid === undefined || (pid !== process.pid && isRunning(pid))));
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return !hasCode(error, "ESRCH");
  }
}

function hasHolder(folder: string): boolean | undefined {
  const file = unlessRaced(() => look(fileIn(folder))?.isFile() && openLockable(fileIn(folder), "read"));
  if (!file) return undefined;
  try {
    return !file.tryLock(false);
  } finally {
    file.close();
  }
}

/** For a lock's folder, or one that holds it: another process may fill or remove it at any moment. */
export function removeIfEmpty(folder: string): void {
  unlessRaced(() => rmdirSync(folder));
}

function removeLock(folder: string, keepsFolder: boolean): void {
  for (const name of readdirSync(folder)) if (OLD_CLAIM.test(name)) rmSync(join(folder, name), { force: true });
  rmSync(fileIn(folder), { force: true });
  if (!keepsFolder) removeIfEmpty(folder);
}

/** Other contenders make and remove the folder and its file at any moment. */
function unlessRaced<T>(step: () => T): T | undefined {
  try {
    return step();
  } catch (error) {
    if (hasCode(error, "ENOENT", "ENOTEMPTY", "EEXIST")) return undefined;
    throw error;
  }
}
