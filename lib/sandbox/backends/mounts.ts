// The file system that bubblewrap builds: empty, but for what the layout names.
import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { isInside } from "../../base/paths.ts";
import type { Layout } from "../layout.ts";
import { ancestorsOf, foldersBetween, inOneLook, isInsideAny, statOf, trace } from "../links.ts";
import type { View } from "./backend.ts";
import { overlayArguments } from "./layers.ts";

type Kind = "read" | "write" | "freeze" | "hide" | "layer" | "scratch" | "file";
/** By path, outermost first. */
export type Mounts = Map<string, Kind>;

/** Stand-ins that the run's own folder holds. */
export interface StandIns {
  temp: string;
  /** An empty file that nobody may read. */
  blank: string;
  view?: View;
}

/**
 * Chooses the mounts before any program runs; the result gives those for one start. A path that a
 * program made later is never mounted: it could be swapped for a link to anywhere just as bubblewrap opens it.
 */
export function planMounts(layout: Layout, view?: View): () => Mounts {
  // Only what exists can be made read-only.
  for (const path of layout.sealed) if (!statOf(path)) mkdirSync(path, { recursive: true });
  const planned = inOneLook(() =>
    [...effectiveMounts(layout, view)].map(([path, kind]) => ({ path, kind, inode: statOf(path)?.ino }))
  );
  const isIntact = ({ path, kind, inode }: typeof planned[number]): boolean => {
    if (isOurs(kind)) return true;
    const stats = statOf(path);
    if (!stats || stats.isSymbolicLink()) return false;
    return stats.ino === inode || kind === "hide" || !isInsideAny(dirname(path), layout.writable);
  };
  return () => new Map(planned.filter(isIntact).map(({ path, kind }) => [path, kind]));
}

export function mountArguments(layout: Layout, mounts: Mounts, { temp, blank, view }: StandIns): string[] {
  const paths = [...mounts.keys()];
  const isMounted = (path: string): boolean => !isEmpty(mountAround(path, mounts)[1]);
  const links = new Map(
    layout.links.filter(({ path }) => !isMounted(path) && !mounts.has(path)).map(({ path, target }) => [path, target]),
  );
  const needed = [...paths, ...links.keys(), layout.cwd];
  // The private folder is /tmp too. Folders of the real /tmp get a read-only frame, so no mount point is swappable.
  const frames = isMounted("/tmp")
    ? []
    : [...new Set(needed.flatMap((path) => path.match(/^\/tmp\/[^/]+(?=\/)/) ?? []))]
      .filter((frame) => !mounts.has(frame));
  const masks = paths.filter((path) => mounts.get(path) === "hide" && statOf(path)?.isDirectory());
  const mount = (path: string): string[] => {
    const kind = mounts.get(path);
    if (kind === "layer") return overlayArguments(path, view!.layers.get(path)!);
    if (kind === "scratch") return ["--tmpfs", path];
    if (kind === "file") return ["--ro-bind", view!.files.get(path)!, path];
    if (kind !== "hide") return [kind === "write" ? "--bind" : "--ro-bind", path, path];
    if (!masks.includes(path)) return ["--ro-bind", blank, path];
    // Unreadable, not empty: git would take an empty folder for deleted files.
    return [
      "--perms",
      needed.some((other) => other !== path && isInside(other, path)) ? "0111" : "0000",
      "--tmpfs",
      path,
    ];
  };
  return [
    ...mounts.has("/") ? mount("/") : [],
    ...["--proc", "/proc", "--dev", "/dev", "--ro-bind-try", "/sys", "/sys"],
    ...isMounted("/tmp") ? [] : ["--bind", temp, "/tmp"],
    ...frames.flatMap((frame) => ["--tmpfs", frame]),
    ...paths.filter((path) => path !== "/").flatMap(mount),
    ...[...links].filter(([path]) => !/^\/tmp\/[^/]+$/.test(path) || !statOf(temp + path.slice(4)))
      .flatMap(([path, target]) => ["--symlink", target, path]),
    ...[layout.cwd, ...layout.listable].flatMap((path) => isMounted(path) ? [] : ["--dir", path]),
    ...[...frames, ...masks, ...mounts.has("/") ? [] : ["/"]].flatMap((path) => ["--remount-ro", path]),
  ];
}

/** It takes nothing from the real path. */
function isOurs(kind: Kind): boolean {
  return kind === "file" || kind === "scratch";
}

function isEmpty(kind: Kind): boolean {
  return kind === "hide" || kind === "scratch";
}

/** The nearest mount at or above a path. What lies in none is hidden. */
export function mountAround(path: string, mounts: Mounts): [path: string, kind: Kind] {
  const nearest = [path, ...ancestorsOf(path)].find((folder) => mounts.has(folder)) ?? "/";
  return [nearest, mounts.get(nearest) ?? "hide"];
}

/** The mounts that change something, outermost first. */
function effectiveMounts(layout: Layout, view?: View): Mounts {
  const wanted = new Map<string, Kind>();
  const want = (kind: Kind, paths: string[]): void => paths.forEach((path) => wanted.set(path, kind));
  want("read", layout.readable);
  if (view) {
    want("scratch", view.scratch);
    want("layer", [...view.layers.keys()]);
    want("file", [...view.files.keys()]);
  }
  want("write", [...layout.writable, ...view?.direct ?? []]);
  want("freeze", [...layout.protected, ...layout.sealed]);
  want("hide", [...layout.hidden, ...layout.sockets]);
  const mounts = new Map<string, Kind>();
  for (const [path, kind] of [...wanted].sort(([a], [b]) => a.length - b.length)) {
    const [above, around] = mountAround(path, mounts);
    const changes = {
      read: isEmpty(around),
      write: around !== "write",
      freeze: around === "write",
      hide: !isEmpty(around),
      layer: true,
      scratch: true,
      file: isEmpty(around) || (around === "read" && !statOf(path)?.isSymbolicLink()),
    };
    if (!changes[kind] || (!isOurs(kind) && (!statOf(path) || trace(path).links.length))) continue;
    // A mount point cannot be renamed, but a folder above it could be, and then made anew.
    if (around === "write") { for (const folder of foldersBetween(above, path)) mounts.set(folder, "write"); }
    mounts.set(path, kind);
  }
  return mounts;
}
