// The rights of a task that works in a copy of the checkout.
import { join, relative } from "node:path";
import { quote, UsageError } from "../../base/errors.ts";
import { isInside, realUserPath } from "../../base/paths.ts";
import type { Copy } from "../../workspace/copy.ts";
import { checkoutOf } from "../../git/layout.ts";
import type { Task } from "../schema.ts";
import type { Launch } from "./profile.ts";
import { type Reach, takesInHome } from "./reach.ts";

/** The top of the checkout to copy. Throws a `UsageError` if the task cannot run in a copy. */
export function checkoutToCopy(
  { agent, readOnly, writeRoot, session }: Task,
  { cwd }: Reach,
  { remote }: Launch,
): string {
  const refuse = (why: string): UsageError => new UsageError(`Cannot use --worktree ${why}`);
  if (readOnly) throw refuse("together with --read-only");
  if (writeRoot?.length) throw refuse("together with --write-root: the copy is the only write root");
  if (session !== undefined) throw refuse("together with --session: a session needs its folder to stay");
  if (remote) throw refuse(`with agent ${quote(agent)}: it runs elsewhere, and cannot see the copy`);
  const top = checkoutOf(cwd);
  if (!top) throw refuse(`in ${quote(cwd)}: it is not in a git checkout`);
  if (takesInHome(top)) throw refuse(`in ${quote(cwd)}: its checkout is your home folder`);
  return top;
}

/** The copy takes the checkout's place. Of the checkout itself, only what `--read-root` names stays readable. */
export function reachInCopy(
  reach: Reach,
  { readRoot = [] }: Task,
  { files, record: { checkout, borrowed } }: Copy,
): Partial<Reach> {
  const named = readRoot.map(realUserPath);
  return {
    cwd: join(files, relative(checkout, reach.cwd)),
    readRoots: [
      files,
      ...borrowed,
      ...reach.readRoots.filter((root) => !isInside(root, checkout) || named.includes(root)),
    ],
    writeRoots: [files],
    repository: undefined,
    statePaths: reach.statePaths.filter((path) => !isInside(path, checkout)),
  };
}
