// Uses a real path that was checked a moment ago, while a confined program may be swapping parts of it for links.
// No runtime has `openat`. On Bun the working directory does its job. Deno makes every path absolute first, so there
// a read proves afterwards that no folder changed, and a write is finished by the launcher.
import { spawnSync } from "node:child_process";
import { closeSync, constants, fstatSync, lstatSync, mkdirSync, openSync, rmSync, symlinkSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import process from "node:process";
import { writeFileAtomically } from "../base/atomic_write.ts";
import { Failure, hasCode, lacksPermission, quote } from "../base/errors.ts";
import { IS_BUN } from "../runtime/host.ts";
import { launcher } from "../runtime/self.ts";
import { foldersBetween, ifReachable, statOf } from "./links.ts";

/** Never waits for the other end of a FIFO. */
const READ_FLAGS = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK | constants.O_NOCTTY;
/** A second change within one tick of the kernel's clock leaves a folder's change time as it was. */
const CLOCK_TICK_MS = 12;
const MAX_ATTEMPTS = 20;

/** `root` is the writable folder that holds the path, if any does. */
export function openWithoutLinks(real: string, root: string | undefined): number {
  if (root === undefined || root === real) return openSync(real, READ_FLAGS);
  if (IS_BUN) return inFolder(dirname(real), () => openSync(basename(real), READ_FLAGS));
  const folders = [root, ...foldersBetween(root, real)];
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    const before = changeTimes(folders, real);
    if (before.some((time) => Math.abs(Date.now() - time) < CLOCK_TICK_MS)) {
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, CLOCK_TICK_MS);
    }
    changeTimes(folders, real);
    const descriptor = openSync(real, READ_FLAGS);
    const [opened, named] = [fstatSync(descriptor), statOf(real)];
    const after = folders.slice(0, -1).reverse().map((folder) => statOf(folder)?.ctimeMs).reverse();
    if (opened.ino === named?.ino && opened.dev === named.dev && String(before) === String(after)) return descriptor;
    closeSync(descriptor);
  }
  throw changed(real);
}

/** When each folder that holds the next one last had its entries changed. Throws if one of them is a link. */
function changeTimes(folders: string[], real: string): number[] {
  const all = folders.map((folder) => lstatSync(folder));
  if (all.some((stats) => stats.isSymbolicLink())) throw changed(real);
  return all.slice(0, -1).map((stats) => stats.ctimeMs);
}

export interface ReplaceOptions {
  /** Whether a confined program may be running. */
  contested?: boolean;
  /** Without it, a file that exists keeps its mode. */
  mode?: number;
}

/** Replaces a file under the writable folder `root` atomically, and makes the folders between them. */
export function replaceWithoutLinks(
  real: string,
  root: string,
  content: string | Uint8Array,
  { contested, mode }: ReplaceOptions = {},
): void {
  const folders = foldersBetween(root, real);
  if (!contested || root === real) {
    mkdirSync(dirname(real), { recursive: true });
    writeFileAtomically(real, content, mode);
  } else if (IS_BUN) {
    for (const folder of folders) if (!statOf(folder)) inFolder(dirname(folder), () => makeFolder(basename(folder)));
    inFolder(dirname(real), () => writeFileAtomically(basename(real), content, mode));
  } else if (folders.length === 0) writeFileAtomically(real, content, mode);
  else replaceThroughLauncher(real, root, content, mode);
}

function replaceThroughLauncher(real: string, root: string, content: string | Uint8Array, mode?: number): void {
  const staged = join(root, `.${crypto.randomUUID()}.tmp`);
  try {
    writeFileAtomically(staged, content, (statOf(real)?.mode ?? mode ?? 0o644) & 0o777);
    const names = [basename(real), ...foldersBetween(root, real).map((folder) => basename(folder))];
    writeThroughLauncher(real, "move", staged, root, ...names);
  } finally {
    rmSync(staged, { force: true });
  }
}

/** Deno makes a link only for a process that may read and write everything. */
export function makeLink(target: string, path: string): void {
  try {
    symlinkSync(target, path);
  } catch (error) {
    if (!lacksPermission(error)) throw error;
    writeThroughLauncher(path, "link", target, resolve(path));
  }
}

function writeThroughLauncher(path: string, ...order: string[]): void {
  const { argv: [command, ...args], env } = launcher();
  const { status, stderr } = spawnSync(command, [...args, ...order], { env });
  if (status !== 0) throw new Failure("denied", `Cannot write ${quote(path)}: ${String(stderr).trim()}`);
}

/** Runs `step` in the folder that really is at this path. Names that it uses stay there, whatever is renamed. */
export function inFolder<T>(folder: string, step: () => T): T {
  const previous = process.cwd();
  process.chdir(folder);
  try {
    if (process.cwd() !== folder) throw changed(folder);
    return step();
  } finally {
    ifReachable(() => process.chdir(previous));
  }
}

function makeFolder(name: string): void {
  try {
    mkdirSync(name);
  } catch (error) {
    if (!hasCode(error, "EEXIST")) throw error;
  }
}

function changed(path: string): Failure {
  return new Failure("denied", `Cannot use ${quote(path)}: the path changed while it was being used`);
}
