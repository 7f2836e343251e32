// Protected places as they were when a run began, and how to put them back. No backend can stop a name that does not
// exist yet from being made in a writable folder, and Landlock can protect nothing inside one.
import { renameSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { writeFileAtomically } from "../base/atomic_write.ts";
import {
  deepestRoot,
  entriesOf,
  foldersBetween,
  isInsideAny,
  outermost,
  readSmallFile,
  statOf,
  trace,
} from "../sandbox/links.ts";
import { addsOnlyInertSettings, differsOnlyInTracking, withOnlyInertSettings } from "../git/config.ts";
import { commonFolderOf, CONFIG_NAMES, findRepositories } from "../git/layout.ts";
import { ABSENT, type Displace, restoreSnapshot, type Snapshot, takeSnapshot, unlock } from "./snapshot.ts";
import type { Survey } from "./survey.ts";

interface Place {
  snapshot: Snapshot;
  /** Of a file that is mounted read-only. While it is the same file, any change to it is the user's. */
  inode?: number;
}

export interface Baseline {
  cwd: string;
  /** The folders that the run can write. */
  roots: string[];
  places: Record<string, Place>;
  /** The inode of each folder on the way to a place, to find it again if it is renamed. */
  folders: Record<string, number>;
  /** When each of them was made: a new folder can get the inode of one that was removed. */
  births?: Record<string, number>;
  gitFolders: string[];
  pointers: string[];
}

/** What `others`, the runs going on now, saw at their start counts for more than what their agents have done since. */
export function takeBaseline(found: Survey, canMount: boolean, others: Baseline[]): Baseline {
  const { policy: { cwd }, changeable: roots, repositories, atRisk } = found;
  const twin = others.find((other) => other.cwd === cwd && String(other.roots) === String(roots));
  const gitFolders = twin?.gitFolders ?? repositories.gitFolders;
  const pointers = twin?.pointers ?? repositories.pointers.map(({ path }) => path);
  const planted = [...repositories.gitFolders, ...repositories.pointers.map(({ path }) => path)]
    .filter((path) => !gitFolders.includes(path) && !pointers.includes(path));
  const baseline: Required<Baseline> = {
    cwd,
    roots,
    places: { ...twin?.places },
    folders: { ...twin?.folders },
    births: { ...twin?.births },
    gitFolders,
    pointers,
  };
  for (const path of atRisk.filter((path) => !isInsideAny(path, planted))) {
    const known = others.find((other) => other.places[path])?.places[path];
    const isMounted = canMount && statOf(path)?.isSymbolicLink() === false;
    if (!known && isMounted && !isGitConfig(path, baseline)) continue;
    const snapshot = known?.snapshot ?? takeSnapshot(path);
    baseline.places[path] = { snapshot, inode: isMounted ? known ? known.inode : statOf(path)?.ino : undefined };
    for (const folder of foldersAbove(path, roots).filter((folder) => !(folder in baseline.folders))) {
      const { ino = 0, birthtimeMs = 0 } = statOf(folder) ?? {};
      [baseline.folders[folder], baseline.births[folder]] = [ino, birthtimeMs];
    }
  }
  return baseline;
}

/** Puts every place back, and disarms the repositories that are new. `attempt` runs each step and reports a failure. */
export function restoreBaseline(
  baseline: Baseline,
  displace: Displace,
  attempt: (path: string, step: () => void) => void,
): void {
  for (const root of baseline.roots) attempt(root, () => unlock(root));
  for (const [folder, inode] of Object.entries(baseline.folders).sort(([a], [b]) => a.length - b.length)) {
    attempt(folder, () => restoreFolder(folder, inode, baseline.births?.[folder], displace));
  }
  for (const [path, place] of Object.entries(baseline.places)) {
    attempt(path, () => restorePlace(path, place, baseline, displace));
  }
  attempt(baseline.cwd, () => {
    const { gitFolders, pointers } = findRepositories(baseline.roots, baseline.cwd);
    const isOurs = (path: string): boolean => isInsideAny(path, baseline.roots);
    const isKnown = (folder: string): boolean => baseline.gitFolders.includes(folder);
    for (
      const { path, gitFolder } of pointers.filter(({ path }) => isOurs(path) && !baseline.pointers.includes(path))
    ) {
      const isSound = basename(path) === ".git" && statOf(path)?.isFile() &&
        (isOurs(gitFolder) || isKnown(commonFolderOf(gitFolder)));
      if (!isSound) attempt(path, () => displace(path));
    }
    for (const folder of gitFolders) {
      if (isOurs(folder) && !isKnown(folder)) {
        attempt(folder, () => disarm(folder, displace));
      }
    }
  });
}

function foldersAbove(path: string, roots: string[]): string[] {
  return foldersBetween(deepestRoot(path, outermost(roots))!, path);
}

function isGitConfig(path: string, { gitFolders }: Baseline): boolean {
  return CONFIG_NAMES.includes(basename(path)) && gitFolders.includes(dirname(path));
}

/** `inode` is 0 for a folder that did not exist. */
function restoreFolder(folder: string, inode: number, birth: number | undefined, displace: Displace): void {
  if (trace(dirname(folder)).real !== dirname(folder)) return;
  const stats = statOf(folder);
  if (stats?.ino !== inode || !stats.isDirectory()) {
    const isOriginal = (path: string): boolean => {
      const other = statOf(path);
      if (other?.ino !== inode || !other.isDirectory()) return false;
      // Deno gives whole milliseconds, and may be finishing for a killed binary.
      return birth === undefined || Math.abs(other.birthtimeMs - birth) <= 1;
    };
    const renamed = inode ? entriesOf(dirname(folder)).find(isOriginal) : undefined;
    if (renamed || stats?.isSymbolicLink() || (inode && stats?.isFile())) displace(folder);
    if (renamed) renameSync(renamed, folder);
  }
  unlock(folder);
}

function restorePlace(path: string, { snapshot, inode }: Place, baseline: Baseline, displace: Displace): void {
  // Nothing is left to run in a submodule or worktree that was removed.
  if (baseline.gitFolders.includes(dirname(path)) || basename(path) === ".git") {
    if (!statOf(dirname(path))) return;
  }
  if (isGitConfig(path, baseline) && snapshot.kind === "file" && statOf(path)?.isFile()) {
    const [before, after] = [new TextDecoder().decode(Uint8Array.fromBase64(snapshot.content)), readSmallFile(path)];
    // Git replaces its config with a new file, which lifts the mount. After that the change may be anyone's.
    const isKept = inode
      ? statOf(path)!.ino === inode || addsOnlyInertSettings(before, after)
      : differsOnlyInTracking(before, after);
    if (after && isKept) return;
  }
  restoreSnapshot(path, snapshot, displace);
}

/** A repository that was made during the run keeps its history, and loses whatever git would run. */
function disarm(gitFolder: string, displace: Displace): void {
  unlock(gitFolder);
  const hooks = join(gitFolder, "hooks");
  unlock(hooks);
  const live = statOf(hooks)?.isDirectory() ? entriesOf(hooks).filter((hook) => !hook.endsWith(".sample")) : [hooks];
  for (const hook of live) restoreSnapshot(hook, ABSENT, displace);
  const isLinkedWorktree = basename(dirname(gitFolder)) === "worktrees" &&
    commonFolderOf(gitFolder) === dirname(dirname(gitFolder));
  if (!isLinkedWorktree) restoreSnapshot(join(gitFolder, "commondir"), ABSENT, displace);
  for (const file of CONFIG_NAMES.map((name) => join(gitFolder, name))) {
    const [stats, config] = [statOf(file), readSmallFile(file)];
    if (!stats || (stats.isFile() && (config || !stats.size) && addsOnlyInertSettings("", config))) continue;
    displace(file);
    writeFileAtomically(file, withOnlyInertSettings(config));
  }
}
