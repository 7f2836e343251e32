import { readdirSync, readlinkSync } from "node:fs";
import { dirname } from "node:path";
import { isInside } from "../base/paths.ts";
import type { Excerpt } from "../sandbox/layout.ts";
import { ifReachable, isInsideAny } from "../sandbox/links.ts";

/** A name that is not UTF-8 cannot be told from others, nor be mounted on. */
const isGarbled = (path: string): boolean => path.includes("\uFFFD");

/**
 * Shows the `tracked` files under `top` with few paths, and names what that leaves out. A folder is shown whole, less
 * its untracked folders, unless an untracked file lies in it. Then it is shown entry by entry: saving such a file again
 * would lift a mount that hid it. What lies in `roots` is in sight already.
 */
export function excerptOf(top: string, tracked: string[], roots: string[]): { excerpt: Excerpt; untracked: string[] } {
  const [files, folders] = [new Set(tracked.filter((path) => !isGarbled(path))), new Set([top])];
  for (const file of files) {
    for (let above = dirname(file); above.length > top.length && !folders.has(above); above = dirname(above)) {
      folders.add(above);
    }
  }
  const excerpt: Excerpt = { folders: [top], shown: [], hidden: [], links: [] };
  const untracked: string[] = [];

  /** Gives the folders to hide if `folder` can be shown whole. If not, it adds the parts to the excerpt. */
  function visit(folder: string): string[] | undefined {
    const [shown, inShown, beside, links]: [string[], string[], string[], string[]] = [[], [], [], []];
    const entries = ifReachable(() => readdirSync(folder, { withFileTypes: true }));
    let isWhole = folder !== top && entries !== undefined;
    for (const entry of entries ?? []) {
      const path = `${folder}/${entry.name}`;
      if (files.has(path) && entry.isFile()) shown.push(path);
      else if (files.has(path) && entry.isSymbolicLink()) links.push(path);
      else if (folders.has(path) && entry.isDirectory() && !roots.includes(path)) {
        const hidden = visit(path);
        if (hidden) shown.push(path), inShown.push(...hidden);
        else isWhole = false;
      } else if (roots.some((root) => isInside(root, path))) isWhole = false;
      else {
        untracked.push(path);
        if (entry.isDirectory() && !isGarbled(path)) beside.push(path);
        else isWhole = false;
      }
    }
    if (isWhole) return [...inShown, ...beside];
    for (const path of shown) excerpt.shown.push(path);
    // A submodule that cannot be entered is not taken for deleted as long as its folder is there.
    excerpt.folders.push(...beside.filter((path) => files.has(path) && path !== `${top}/.git`));
    excerpt.hidden.push(...inShown);
    excerpt.links.push(...links.map((path) => ({ path, target: readlinkSync(path) })));
  }

  if (!isInsideAny(top, roots)) visit(top);
  return { excerpt, untracked };
}
