import { mkdirSync, readdirSync, rmdirSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { setTimeout as sleep } from "node:timers/promises";
import { hasCode } from "./errors.ts";

const HEARTBEAT_MS = 5_000;
/** A claim from another host, or whose process id was reused, is known to be dead only by its silence. */
const SILENCE_MS = 60_000;

export interface LockOptions {
  signal?: AbortSignal;
  /** Called once, if another holder makes us wait. */
  onWait?: () => void;
  /** For a lock that is taken often: removing a folder is the slowest of its steps. */
  keepsFolder?: boolean;
}

/**
 * Takes a lock that is shared between processes and outlives no holder. Resolves to the function that releases it.
 * Each contender puts a claim of its own into `folder`, and holds the lock if no other live claim is there, so
 * clearing a dead claim can never remove a live one.
 */
export async function acquireLock(
  folder: string,
  { signal, onWait, keepsFolder }: LockOptions = {},
): Promise<() => void> {
  const name = `${process.pid}_${crypto.randomUUID()}_${hostname()}`;
  const claim = join(folder, name);
  for (let attempt = 0; !(stake(folder, claim) && liveClaims(folder).every((other) => other === name)); attempt++) {
    rmSync(claim, { force: true });
    if (attempt === 1) onWait?.();
    await sleep(10 + Math.random() * 60);
    signal?.throwIfAborted();
  }
  const heartbeat = setInterval(() => unlessGone(() => utimesSync(claim, new Date(), new Date())), HEARTBEAT_MS);
  return () => {
    clearInterval(heartbeat);
    rmSync(claim, { force: true });
    if (!keepsFolder) removeIfEmpty(folder);
  };
}

export function isLocked(folder: string): boolean {
  return liveClaims(folder).length > 0;
}

/** Removes a lock whose holder was killed. One that is held, or being taken, stays. */
export function removeIfAbandoned(folder: string): void {
  if (!isLocked(folder)) removeIfEmpty(folder);
}

/** For a lock's folder, or one that holds it: another process may fill or remove it at any moment. */
export function removeIfEmpty(folder: string): void {
  unlessGone(() => rmdirSync(folder));
}

function stake(folder: string, claim: string): boolean {
  return unlessGone(() => {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    writeFileSync(claim, "");
    return true;
  }) ?? false;
}

function liveClaims(folder: string): string[] {
  return (unlessGone(() => readdirSync(folder)) ?? []).filter((name) => {
    const [pid, , ...host] = name.split("_");
    const touched = statSync(join(folder, name), { throwIfNoEntry: false })?.mtimeMs ?? 0;
    const live = Date.now() - touched < SILENCE_MS && (host.join("_") !== hostname() || isRunning(Number(pid)));
    if (!live) rmSync(join(folder, name), { force: true });
    return live;
  });
}

export function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return !hasCode(error, "ESRCH");
  }
}

/** Other contenders make and remove the folder at any moment. */
function unlessGone<T>(step: () => T): T | undefined {
  try {
    return step();
  } catch (error) {
    if (hasCode(error, "ENOENT", "ENOTEMPTY")) return undefined;
    throw error;
  }
}
