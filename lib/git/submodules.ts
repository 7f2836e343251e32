// `git status` enters each submodule in the index, listed in `.gitmodules` or not, and obeys its config.
import { Buffer } from "node:buffer";
import { closeSync, openSync, readSync } from "node:fs";
import { basename, join } from "node:path";
import { entriesOf, ifReachable, trace } from "../sandbox/links.ts";
import { askGitNow, OFFLINE } from "./run.ts";

/** An entry's mode lies 24 bytes into it, and entries are padded to 8 bytes after a header of 12. */
const [MODE_ALIGNMENT, MODE_OFFSET] = [8, 4];
const GITLINK_MODE = 0xe000;
/** From the mode to the path, with a SHA-1 or SHA-256 id, and without or with extended flags. */
const PATH_OFFSETS = [38, 40, 50, 52];
const [WINDOW_BYTES, MAX_ENTRY_BYTES] = [256 * 1024, 8192];

export const LIST_INDEX = ["ls-files", "--stage", "-z"];

/** An index of a million files takes long to read, and most runs end with the one that they began with. */
const known = new Map<string, { stamp: string; paths: string[] }>();

/** The paths of the submodules, from the worktree, among others that name nothing. No git is taken from `roots`. */
export function submodulesOf(gitFolder: string, worktree: string, roots: string[]): string[] {
  const { real, stats } = trace(join(gitFolder, "index"));
  if (!stats?.isFile()) return [];
  const isSplit = entriesOf(gitFolder).some((path) => basename(path).startsWith("sharedindex."));
  if (isSplit) return askGit(gitFolder, worktree, roots);
  const stamp = `${stats.ino} ${stats.size} ${stats.ctimeMs}`;
  if (known.get(real)?.stamp !== stamp) {
    known.set(real, { stamp, paths: ifReachable(() => scan(real)) ?? askGit(gitFolder, worktree, roots) });
  }
  return known.get(real)!.paths;
}

/** Looks for the mode alone: asking git costs a task 7 to 30% more. Nothing where only git can tell the paths. */
function scan(index: string): string[] | undefined {
  const [descriptor, window, paths] = [
    openSync(index, "r"),
    Buffer.alloc(WINDOW_BYTES + MAX_ENTRY_BYTES),
    [] as string[],
  ];
  try {
    let isCompressed = false;
    for (
      let start = 0, size;
      (size = readSync(descriptor, window, 0, window.length, start)) > 0;
      start += WINDOW_BYTES
    ) {
      const bytes = window.fill(0, size).subarray(0, size);
      if (start === 0) isCompressed = window.readUInt32BE(4) > 3;
      for (let at = 1; (at = bytes.indexOf(GITLINK_MODE >> 8, at + 1)) >= 0 && at < WINDOW_BYTES + 2;) {
        const mode = at - 2;
        if (window.readUInt32BE(mode) >> 12 !== GITLINK_MODE >> 12) continue;
        if (isCompressed) return undefined;
        if (mode % MODE_ALIGNMENT !== MODE_OFFSET) continue;
        paths.push(
          ...PATH_OFFSETS.map((offset) => window.toString("utf8", mode + offset, window.indexOf(0, mode + offset))),
        );
      }
    }
    return paths.filter(Boolean);
  } finally {
    closeSync(descriptor);
  }
}

function askGit(gitFolder: string, worktree: string, untrusted: string[]): string[] {
  const env = { ...OFFLINE, GIT_DIR: gitFolder, GIT_WORK_TREE: worktree, GIT_CONFIG_NOSYSTEM: "1" };
  return submodulesIn(askGitNow({ cwd: "/", env, untrusted }, LIST_INDEX));
}

/** From what `LIST_INDEX` printed. */
export function submodulesIn(listing: string): string[] {
  return [...listing.matchAll(/(?:^|\0)160000 [^\t]+\t([^\0]+)/g)].map(([, path]) => path!);
}
