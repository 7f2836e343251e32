import { mkdirSync } from "node:fs";
import { homedir } from "node:os";
import { join, relative } from "node:path";
import { quote, UsageError } from "../base/errors.ts";
import { isInside, realPath } from "../base/paths.ts";
import type { Config } from "../config/schema.ts";
import { type AgentProfile, entryFor } from "./profile.ts";
import type { AgentRequest } from "./request.ts";
import type { Copy } from "../workspace/copy.ts";
import { checkoutOf } from "../git/layout.ts";

/** The top of the checkout to copy. Throws a `UsageError` if the request cannot run in a copy. */
export function checkoutToCopy({ readOnly, writeRoots, session }: AgentRequest, profile: AgentProfile): string {
  const refuse = (why: string): UsageError => new UsageError(`Cannot use --worktree ${why}`);
  if (readOnly) throw refuse("together with --read-only");
  if (writeRoots?.length) throw refuse("together with --write-root: the copy is the only write root");
  if (session !== undefined) throw refuse("together with --session: a session needs its folder to stay");
  if (profile.remote) throw refuse(`with agent ${quote(profile.name)}: it runs elsewhere, and cannot see the copy`);
  const top = checkoutOf(profile.cwd);
  if (!top) throw refuse(`in ${quote(profile.cwd)}: it is not in a git checkout`);
  if (isInside(realPath(homedir()), top)) throw refuse(`in ${quote(profile.cwd)}: its checkout is your home folder`);
  return top;
}

/** The request and the config that put the agent in the copy. `profile` is what they gave without one. */
export function movedToCopy<Request extends AgentRequest>(
  request: Request,
  config: Config,
  profile: AgentProfile,
  { files, record: { checkout, borrowed } }: Copy,
): { request: Request; config: Config } {
  const cwd = join(files, relative(checkout, profile.cwd));
  mkdirSync(cwd, { recursive: true });
  // The profile's relative paths would move with the cwd. Those that lead out of the checkout must stay.
  const entry = {
    ...entryFor(config, request.agent),
    read_roots: [files, ...borrowed, ...profile.readRoots.filter((root) => !isInside(root, checkout))],
    state_paths: profile.statePaths.filter((path) => !isInside(path, checkout)),
    deny_paths: profile.denyPaths,
  };
  return { request: { ...request, cwd, writeRoots: [files] }, config: { ...config, acp: { agents: [entry] } } };
}
