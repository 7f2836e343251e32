// Protected places as they were when a run began. No backend can stop a name that does not exist yet from being made
// in a writable folder, and Landlock can protect nothing inside one.
import { basename, dirname } from "node:path";
import { CONFIG_NAMES, findRepositories, type Repositories } from "../git/layout.ts";
import { deepestRoot, foldersBetween, isInsideAny, outermost, statOf } from "../sandbox/links.ts";
import { type Snapshot, takeSnapshot } from "./snapshot.ts";
import type { Survey } from "./survey.ts";

export interface Place {
  snapshot: Snapshot;
  /** Of a place that is mounted read-only. While it is the same file or folder, any change to it is the user's. */
  inode?: number;
  birth?: number;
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
  const { policy: { cwd }, changeable: roots, repositories } = found;
  const isTwin = (other: Baseline): boolean => other.cwd === cwd && String(other.roots) === String(roots);
  const twin = others.find(isTwin);
  const planted = others.flatMap((other) =>
    namesOf(isTwin(other) ? repositories : findRepositories(other.roots, other.cwd))
      .filter((path) =>
        isInsideAny(path, other.roots) && !other.gitFolders.includes(path) && !other.pointers.includes(path)
      )
  );
  const isOld = (path: string): boolean => !planted.includes(path);
  const baseline: Required<Baseline> = {
    cwd,
    roots,
    places: { ...twin?.places },
    folders: { ...twin?.folders },
    births: { ...twin?.births },
    gitFolders: twin?.gitFolders ?? repositories.gitFolders.filter(isOld),
    pointers: twin?.pointers ?? repositories.pointers.map(({ path }) => path).filter(isOld),
  };
  const frozen = new Set(canMount ? found.frozen : []);
  const outer = outermost(roots);
  for (const path of found.atRisk.filter((path) => !isInsideAny(path, planted))) {
    const known = others.find((other) => other.places[path])?.places[path];
    const stats = frozen.has(path) ? statOf(path) : undefined;
    const mounted = stats && !stats.isSymbolicLink() ? { inode: stats.ino, birth: stats.birthtimeMs } : undefined;
    // The user's git replaces files as it works, and that lifts a mount.
    if (!known && mounted && !found.gitPlaces.has(path)) continue;
    const snapshot = known?.snapshot ?? (mounted && stats!.isDirectory() ? { kind: "special" } : takeSnapshot(path));
    // A run with no mounts needs to know what is in a folder.
    if (known) {
      baseline.places[path] = mounted
        ? known
        : { snapshot: snapshot.kind === "special" ? takeSnapshot(path) : snapshot };
    } else baseline.places[path] = { snapshot, ...mounted };
    for (const folder of foldersBetween(deepestRoot(path, outer)!, path)) {
      if (folder in baseline.folders) continue;
      const { ino = 0, birthtimeMs = 0 } = statOf(folder) ?? {};
      [baseline.folders[folder], baseline.births[folder]] = [ino, birthtimeMs];
    }
  }
  return baseline;
}

export function isGitConfig(path: string, { gitFolders }: Pick<Baseline, "gitFolders">): boolean {
  return CONFIG_NAMES.includes(basename(path)) && gitFolders.includes(dirname(path));
}

function namesOf({ gitFolders, pointers }: Repositories): string[] {
  return [...gitFolders, ...pointers.map(({ path }) => path)];
}
