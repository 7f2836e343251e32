// Puts protected places back as a baseline has them.
import { Buffer } from "node:buffer";
import { renameSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { commonFolderOf, CONFIG_NAMES, findRepositories, OLD_REMOTES, topsOf } from "../git/layout.ts";
import { entriesOf, inOneLook, isInsideAny, MAX_FILE_BYTES, statOf, trace } from "../sandbox/links.ts";
import { type Baseline, isGitConfig, type Place } from "./baseline.ts";
import { movedUpstreams, type Repository, withoutHarm } from "./settings.ts";
import { ABSENT, isFileWithMode, restoreSnapshot, type Snapshot, textOf } from "./snapshot.ts";
import { type Undoing, unlock } from "./undoing.ts";

/** Puts every place back, and disarms the repositories that are new. What was made after `endedAt` is the user's. */
export function restoreBaseline(baseline: Baseline, undoing: Undoing, endedAt = Infinity): void {
  const { roots, cwd } = baseline;
  for (const root of roots) undoing.attempt(root, () => unlock(root));
  for (const [folder, inode] of Object.entries(baseline.folders).sort(([a], [b]) => a.length - b.length)) {
    undoing.attempt(folder, () => restoreFolder(folder, inode, baseline.births?.[folder], undoing));
  }
  for (const [path, place] of Object.entries(baseline.places)) {
    undoing.attempt(path, () => restorePlace(path, place, baseline, undoing));
  }
  undoing.attempt(cwd, () => {
    const { gitFolders, pointers } = inOneLook(() => findRepositories(roots, cwd));
    const isOurs = (path: string): boolean => isInsideAny(path, roots);
    const isKnown = (folder: string): boolean => baseline.gitFolders.includes(folder);
    const isSuspect = (path: string): boolean => isOurs(path) && (statOf(path)?.birthtimeMs ?? 0) <= endedAt;
    for (const { path, gitFolder } of pointers) {
      if (baseline.pointers.includes(path) || !isSuspect(path)) continue;
      const isSound = basename(path) === ".git" && statOf(path)?.isFile() &&
        (isOurs(gitFolder) || isKnown(commonFolderOf(gitFolder)));
      if (!isSound) undoing.attempt(path, () => undoing.displace(path));
    }
    for (const folder of gitFolders.filter((folder) => !isKnown(folder) && isSuspect(folder))) {
      undoing.attempt(folder, () => disarm(folder, roots, undoing));
    }
  });
}

/** Takes the harmful changes out of a config. False if what is at `path` is no longer such a file. */
export function cleanConfig(path: string, before: Snapshot, roots: string[], undoing: Undoing, isNew = false): boolean {
  const [stats, text] = [statOf(path), textOf(before)];
  if (text === undefined || !stats?.isFile() || stats.size > MAX_FILE_BYTES || trace(path).real !== path) return false;
  if (before.kind === "file" ? !isFileWithMode(path, before.mode) : !(stats.mode & 0o400)) return false;
  const after = Buffer.from(undoing.read(path)).toString("latin1");
  if (after === text) return true;
  const repository: Repository = { gitFolder: dirname(path), tops: topsOf(dirname(path)), roots, isNew };
  const clean = withoutHarm(text, after, repository);
  for (const move of movedUpstreams(text, clean?.text ?? after)) {
    undoing.report(path, `the change of ${move} stays; check it before you push`, "but");
  }
  if (!clean) return true;
  if (before.kind === "absent" && !clean.text) return false;
  unlock(dirname(path), 0o700);
  undoing.rewrite(path, Buffer.from(clean.text, "latin1"), clean.keys);
  return true;
}

/** Whether this is still what was recorded: something new can get the inode of what was removed. */
function isSame(path: string, inode: number, birth: number | undefined): boolean {
  const stats = statOf(path);
  // Deno gives whole milliseconds, and may be finishing for a killed binary.
  return stats?.ino === inode && (birth === undefined || Math.abs(stats.birthtimeMs - birth) <= 1);
}

/** `inode` is 0 for a folder that did not exist. */
function restoreFolder(folder: string, inode: number, birth: number | undefined, undoing: Undoing): void {
  if (trace(dirname(folder)).real !== dirname(folder)) return;
  const stats = statOf(folder);
  if (stats?.ino !== inode || !stats.isDirectory()) {
    const isOriginal = (path: string): boolean => isSame(path, inode, birth) && statOf(path)!.isDirectory();
    const renamed = inode ? entriesOf(dirname(folder)).find(isOriginal) : undefined;
    if (renamed || stats?.isSymbolicLink() || (inode && stats?.isFile())) undoing.displace(folder);
    if (renamed) renameSync(renamed, folder);
  }
  unlock(folder);
}

function restorePlace(path: string, { snapshot, inode, birth }: Place, baseline: Baseline, undoing: Undoing): void {
  // Nothing is left to run in a submodule or worktree that was removed.
  if (baseline.gitFolders.includes(dirname(path)) || basename(path) === ".git") {
    if (!statOf(dirname(path))) return;
  }
  // Not every file system tells when a file was made.
  if (inode && (birth || snapshot.kind === "special") && (!statOf(path) || isSame(path, inode, birth))) return;
  if (inode && snapshot.kind === "special") {
    return undoing.report(
      path,
      "it was replaced from outside, after which the run could change it, so check it",
      "but",
    );
  }
  if (isGitConfig(path, baseline) && cleanConfig(path, snapshot, baseline.roots, undoing)) return;
  restoreSnapshot(path, snapshot, undoing);
}

/** A repository that was made during the run keeps its history, and loses whatever git would run. */
function disarm(gitFolder: string, roots: string[], undoing: Undoing): void {
  unlock(gitFolder);
  const hooks = join(gitFolder, "hooks");
  unlock(hooks);
  const live = statOf(hooks)?.isDirectory() ? entriesOf(hooks).filter((hook) => !hook.endsWith(".sample")) : [hooks];
  const remotes = OLD_REMOTES.flatMap((name) => entriesOf(join(gitFolder, name)).length ? [join(gitFolder, name)] : []);
  for (const path of [...live, ...remotes]) restoreSnapshot(path, ABSENT, undoing);
  const isLinkedWorktree = basename(dirname(gitFolder)) === "worktrees" &&
    commonFolderOf(gitFolder) === dirname(dirname(gitFolder));
  if (!isLinkedWorktree) restoreSnapshot(join(gitFolder, "commondir"), ABSENT, undoing);
  for (const file of CONFIG_NAMES.map((name) => join(gitFolder, name))) {
    if (!cleanConfig(file, ABSENT, roots, undoing, true)) restoreSnapshot(file, ABSENT, undoing);
  }
}
