// Which paths outside the roots may be shown, and whose word counts for it.
import { homedir } from "node:os";
import { join } from "node:path";
import { isInside } from "../../base/paths.ts";
import { ancestorsOf, isInsideAny, statOf, type Trace, trace } from "../links.ts";
import type { Policy } from "../policy.ts";

/** In HOME, the folders that all programs keep things in. */
const SHARED = [".cache", ".config", ".local/share", ".local/state", "Library/Caches"];

export interface Trust {
  /** Whether the checkout or an agent may have made what is at this real path. */
  isTheirs(real: string): boolean;
  /** Whether it holds much besides what a tool needs. */
  isWide(real: string): boolean;
  /** A link of theirs must not choose what is readable. */
  isSteered(path: Trace): boolean;
  /** Where the path leads, if nothing of theirs has a say in that, and it is not wide. */
  follow(path: string): Trace | undefined;
}

/** `original` is the checkout that the working folder is a copy of. */
export function trustOf({ cwd }: Policy, changeable: string[], original?: string): Trust {
  const home = trace(homedir()).real;
  // Each one around it counts, since a submodule's parent is no more the user's word than the submodule is.
  const checkouts = [cwd, original ?? cwd].flatMap((folder) => [folder, ...ancestorsOf(folder)])
    .filter((folder) => !isInside(home, folder) && statOf(`${folder}/.git`));
  const theirs = [...new Set([...cwd === "/" ? [] : [cwd], ...checkouts, ...changeable])];
  const wide = [cwd, "/tmp", ...SHARED.map((name) => join(home, name))];
  const isTheirs = (real: string): boolean => isInsideAny(real, theirs);
  const isWide = (real: string): boolean => wide.some((folder) => isInside(folder, real));
  const isSteered = ({ links }: Trace): boolean => links.some(({ path }) => isTheirs(path));
  const follow = (path: string): Trace | undefined => {
    const found = trace(path);
    return isSteered(found) || isTheirs(found.real) || isWide(found.real) ? undefined : found;
  };
  return { isTheirs, isWide, isSteered, follow };
}
