// Uses a real path that was checked a moment ago, while a confined program may be swapping parts of it for links.
// No runtime has `openat`, but a folder can be held (see held_folder.ts). Where it cannot, a read proves afterwards that
// no folder changed, and a write is finished by the launcher.
import { spawnSync } from "node:child_process";
import { closeSync, constants, fstatSync, lstatSync, mkdirSync, openSync, rmSync, symlinkSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { writeFileAtomically } from "../base/atomic_write.ts";
import { Failure, hasCode, lacksPermission, quote } from "../base/errors.ts";
import { launcher } from "../runtime/self.ts";
import { canHoldFolders, changed, inFolder } from "./held_folder.ts";
import { foldersBetween, statOf } from "./links.ts";

/** Never waits for the other end of a FIFO. */
const READ_FLAGS = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK | constants.O_NOCTTY;
/** A second change within one tick of the kernel's clock leaves a folder's change time as it was. */
const CLOCK_TICK_MS = 12;
const MAX_ATTEMPTS = 20;

/** `root` is the writable folder that holds the path, if any does. */
export function openWithoutLinks(real: string, root: string | undefined): number {
  if (root === undefined || root === real) return openSync(real, READ_FLAGS);
  if (canHoldFolders()) return inFolder(real, (held) => openSync(held, READ_FLAGS));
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
  } else if (canHoldFolders()) {
    for (const folder of folders) if (!statOf(folder)) inFolder(folder, makeFolder);
    inFolder(real, (held) => writeFileAtomically(held, content, mode));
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
  const { status, stderr } = spawnSync(command, [...args, ...order], { env, cwd: "/" });
  if (status !== 0) throw new Failure("denied", `Cannot write ${quote(path)}: ${String(stderr).trim()}`);
}

function makeFolder(name: string): void {
  try {
    mkdirSync(name);
  } catch (error) {
    if (!hasCode(error, "EEXIST")) throw error;
  }
}
