// Takes changes out of protected places. The user may have made them, so each is kept, and named with the way back.
import {
  chmodSync,
  closeSync,
  constants,
  fstatSync,
  fsyncSync,
  ftruncateSync,
  mkdirSync,
  openSync,
  renameSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { Failure, forShell, hasCode, messageOf, quote } from "../base/errors.ts";
import { MIB } from "../base/text.ts";
import { copyTree } from "../sandbox/copy_tree.ts";
import { readConfined } from "../sandbox/files.ts";
import { inFolder } from "../sandbox/held_folder.ts";
import { deepestRoot, outermost, statOf } from "../sandbox/links.ts";
import { removeTree } from "../sandbox/remove_tree.ts";
import type { Denial } from "../sandbox/sandbox.ts";
import { replaceWithoutLinks } from "../sandbox/without_links.ts";

export const MAX_PLACE_BYTES = 128 * MIB;

/** The action of a denial that says that a change is still in place. */
const NOT_RESTORED = "restore";

/** No run may end well while a change to a protected place is still there. */
export function failureAmong(denials: Denial[]): Failure | undefined {
  const left = denials.find(({ action }) => action === NOT_RESTORED);
  return left && new Failure("write_failed", `${quote(left.target)}: ${left.reason}`);
}

const isFull = (error: unknown): boolean => hasCode(error, "ENOSPC", "EDQUOT");

export class Undoing {
  readonly denials: Denial[] = [];
  /** Whether every step so far went through. */
  isComplete = true;
  readonly #keptIn: string;
  readonly #roots: string[];

  /** `roots` hold all that is undone. */
  constructor(stateFolder: string, roots: string[]) {
    [this.#keptIn, this.#roots] = [join(stateFolder, "undone"), outermost(roots)];
  }

  /** Runs one step, and reports a failure in place of throwing it. */
  attempt(path: string, step: () => void): void {
    try {
      step();
    } catch (error) {
      this.isComplete = false;
      const reason = `it is protected, but could not be put back, so check it: ${messageOf(error)}`;
      this.denials.push({ action: NOT_RESTORED, target: path, reason });
    }
  }

  report(target: string, what: string, conjunction = "so"): void {
    const reason = `it is protected, ${conjunction} ${what}`;
    if (this.denials.some((denial) => denial.target === target && denial.reason === reason)) return;
    this.denials.push({ action: "write", target, reason });
  }

  /** A file's bytes. A program that is still running cannot lead this to another file. */
  read(path: string): Uint8Array {
    return readConfined({ cwd: "/", readRoots: [], writeRoots: this.#roots, denyPaths: [] }, path, MAX_PLACE_BYTES);
  }

  /** Moves what is at `path` out of the way. */
  displace(path: string): void {
    if (!statOf(path)) return this.report(path, "it was put back");
    for (const folder of [dirname(path), path]) unlock(folder, 0o700);
    const kept = inFolder(path, (held) => {
      const kept = this.#placeFor(path);
      try {
        move(held, kept);
        return kept;
      } catch (error) {
        if (!isFull(error)) throw error;
        removeTree(dirname(kept));
        // A new name on the same disk takes no room.
        const near = join(this.#rootOf(path), `.undone-${basename(dirname(kept))}-${basename(path)}`);
        renameSync(held, near);
        return near;
      }
    });
    this.#reportKept(path, "the change", kept, [
      "cp",
      "-RPp",
      kept,
      basename(kept) === basename(path) ? dirname(path) : path,
    ]);
  }

  /** Gives a file other content, and is never without one of the two. `keys` are the git settings that this takes back. */
  rewrite(path: string, content: Uint8Array, keys?: string[]): void {
    const [changed, root] = [this.read(path), this.#rootOf(path)];
    const kept = this.#placeFor(path);
    // Git's merge brings back these settings alone, whatever else has changed by then.
    const command = keys ? ["git", "merge-file", "--union", path, `${kept}.without`, kept] : ["cp", kept, path];
    const what = keys?.length
      ? `the change to ${keys.slice(0, 10).join(", ")}${keys.length > 10 ? " and more" : ""}`
      : "the change";
    const isKept = unlessFull(() => {
      mkdirSync(dirname(kept), { recursive: true, mode: 0o700 });
      writeFileSync(kept, changed);
      if (keys) writeFileSync(`${kept}.without`, content);
    });
    if (!isKept) removeTree(dirname(kept));
    if (!unlessFull(() => replaceWithoutLinks(path, root, content, { contested: true }))) overwrite(path, content);
    if (isKept) this.#reportKept(path, what, kept, command);
    else this.report(path, `${what} was undone; the disk is too full to keep the changed version`);
  }

  #reportKept(path: string, what: string, kept: string, command: string[]): void {
    const wayBack = `if it was yours, \`${command.map(forShell).join(" ")}\` brings it back`;
    this.report(path, `${what} was undone; ${wayBack}; the changed version is in ${kept}`);
  }

  #placeFor(path: string): string {
    return join(this.#keptIn, crypto.randomUUID().slice(0, 8), basename(path));
  }

  #rootOf(path: string): string {
    return deepestRoot(path, this.#roots)!;
  }
}

/** A program can take our own rights from a folder, to keep us from seeing or undoing what it did there. */
export function unlock(folder: string, needed = 0o500): void {
  const stats = statOf(folder);
  if (stats?.isDirectory() && (stats.mode & needed) !== needed) chmodSync(folder, stats.mode | 0o700);
}

function move(source: string, destination: string): void {
  mkdirSync(dirname(destination), { recursive: true, mode: 0o700 });
  try {
    renameSync(source, destination);
  } catch (error) {
    if (!hasCode(error, "EXDEV")) throw error;
    copyTree(source, destination);
    removeTree(source);
  }
}

/** A full disk still has the room that the file takes. */
function overwrite(path: string, content: Uint8Array): void {
  const descriptor = inFolder(path, (held) => openSync(held, constants.O_RDWR | constants.O_NOFOLLOW));
  try {
    if (fstatSync(descriptor).nlink > 1) throw new Error("the disk is full; free some space on it");
    writeFileSync(descriptor, content);
    ftruncateSync(descriptor, content.length);
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

function unlessFull(step: () => void): boolean {
  try {
    step();
    return true;
  } catch (error) {
    if (isFull(error)) return false;
    throw error;
  }
}
