import { existsSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute } from "node:path";
import { forShell, quote, UsageError } from "../base/errors.ts";
import { isInside, realPath, resolveUserPath } from "../base/paths.ts";

/** A root as the user spelled it, and the folder that it is relative to. */
export interface SpelledRoot {
  path: string;
  from?: string;
}

/** The real path of a folder that must exist. `what` names it in the error. */
export function existingFolder(path: string, what: string, from?: string): string {
  const real = existingPath(path, what, from);
  if (!statSync(real).isDirectory()) throw new UsageError(`Cannot use ${what} ${quote(path)}: it is not a folder`);
  return real;
}

/** Real paths for the roots. One that takes in HOME must be spelled as an absolute path, or lie in one that is. */
export function resolveRoots(read: SpelledRoot[], write: SpelledRoot[]): { readRoots: string[]; writeRoots: string[] } {
  const home = realPath(homedir());
  const resolveAll = (roots: SpelledRoot[], what: string, granted: string[]): string[] => {
    const resolved = roots.map(({ path, from }) => ({ path, real: existingPath(path, what, from) }));
    const deliberate = [...granted, ...resolved.filter(({ path }) => isAbsolute(path)).map(({ real }) => real)];
    const slip = resolved.find(({ real }) => isInside(home, real) && !deliberate.some((root) => isInside(real, root)));
    if (slip) {
      throw new UsageError(
        `Refusing ${what} ${quote(slip.path)}: it takes in your whole home folder. Start in a project folder, ` +
          `or if you mean it, spell it out: --${what.replace(" ", "-")} ${forShell(slip.real)}`,
      );
    }
    return [...new Set(resolved.map(({ real }) => real))];
  };
  const writeRoots = resolveAll(write, "write root", []);
  return { writeRoots, readRoots: resolveAll(read, "read root", writeRoots) };
}

function existingPath(path: string, what: string, from?: string): string {
  const absolute = resolveUserPath(path, from);
  if (!existsSync(absolute)) throw new UsageError(`Cannot use ${what} ${quote(path)}: ${absolute} does not exist`);
  return realPath(absolute);
}
