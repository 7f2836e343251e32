// Finds the places that run later with the user's rights, and so turns a request into a policy.
import { homedir } from "node:os";
import { join } from "node:path";
import { Failure, quote } from "../base/errors.ts";
import { realPath } from "../base/paths.ts";
import { userGitFiles, variablesFor } from "../git/config.ts";
import {
  checkoutOf,
  CONFIG_NAMES,
  findRepositories,
  gitFolderOutside,
  gitPlaces,
  linkedTopOf,
  mainState,
  OLD_REMOTES,
  type Repositories,
} from "../git/layout.ts";
import { mayRead } from "../runtime/permissions.ts";
import type { Reach } from "../sandbox/layout.ts";
import { ancestorsOf, ifReachable, isInsideAny, linksIn, outermost, trace } from "../sandbox/links.ts";
import { type Policy, whyRefused } from "../sandbox/policy.ts";
import type { SandboxRequest } from "../sandbox/sandbox.ts";
import type { View } from "./subfolder.ts";

export interface Survey extends Reach {
  repositories: Repositories;
  /** The protected places that the run could change, and the links that lead to them. */
  atRisk: string[];
  /** Those that decide what git runs. */
  gitPlaces: Set<string>;
  /** What decided the protected places. If one of these could not be seen, a place may have been missed. */
  consulted: string[];
}

/** `git gc` fails if it cannot lock the reflog of each worktree. */
const GC_BESIDE_FROZEN = {
  "gc.reflogExpire": "never",
  "gc.reflogExpireUnreachable": "never",
  "gc.worktreePruneExpire": "never",
};

const real = (path: string): string => trace(path).real;

/** The policy alone, for `readConfined` and `writeConfined` where no program is started. */
export function policyFor(request: SandboxRequest): Policy {
  return survey(request).policy;
}

/** `env` is that of the programs, if any will run. */
export function survey(request: SandboxRequest, env?: Record<string, string>, view?: View): Survey {
  const { own, cwd, readRoots, writeRoots, statePaths = [] } = request;
  const tops = [...writeRoots, ...view?.isWritable ? [view.top] : []];
  const gitFolders = [
    ...writeRoots.flatMap((root) => gitFolderOutside(root) ?? []),
    ...view?.isWritable ? [view.gitFolder] : [],
  ];
  const changeable = [...writeRoots, ...statePaths, ...gitFolders];
  const repositories = findRepositories(changeable, cwd);
  const stateFolder = real(own.stateFolder);
  const named = [own.configFile, join(homedir(), ".morph/config.yaml"), ...request.protectedPaths ?? []];
  const ofGit = [...new Set(gitPlaces(repositories))].map(trace);
  const places = [...[...new Set(named)].map(trace), ...ofGit];
  // A hook or a skill is often a link to somewhere else in the project.
  const linked = places.flatMap((place) => place.stats?.isDirectory() ? linksIn(place.real) : []).map(trace);
  const traces = [...places, ...linked];
  const ways = [...traces, ...[own.stateFolder, own.cacheFolder].map(trace)];
  const dotGits = [cwd, ...changeable].flatMap((folder) => [folder, ...ancestorsOf(folder)])
    .map((folder) => join(folder, ".git"));
  const denyPaths = [...request.denyPaths ?? [], own.configFile, join(stateFolder, "journal")].map(real);
  const guarded = [...denyPaths, ...traces.map((place) => place.real)];
  const consulted = [...dotGits, ...repositories.gitFolders, ...guarded];
  requireSight(consulted, guarded);
  const policy = {
    cwd,
    readRoots,
    writeRoots,
    denyPaths,
    scratchPaths: [...statePaths, ...request.privatePaths ?? []],
    protectedPaths: [...new Set(traces.map((place) => place.real))],
    stateFolder,
    cacheFolder: real(own.cacheFolder),
  };
  const links = [...ways.flatMap(({ links }) => links), ...repositories.pointers].map(({ path }) => path);
  const isInOurFolders = (path: string): boolean =>
    whyRefused({ ...policy, denyPaths: [] }, path, "read") === "it is hidden";
  const atRisk = outermost([...policy.protectedPaths, ...links].filter((path) => isInsideAny(path, changeable)))
    .filter((path) => !isInOurFolders(path));
  // Git itself writes the configs, and the others are not worth a mount each. The journal guards them.
  const unfrozen = new Set(
    repositories.gitFolders.flatMap((folder) => [...CONFIG_NAMES, ...OLD_REMOTES].map((name) => join(folder, name))),
  );
  const ofMain = tops.flatMap(mainState).filter((path) => !isInsideAny(path, writeRoots));
  // Git would prune a worktree that it cannot see. These are never put back, since the user works in them.
  const otherWorktrees = repositories.gitFolders.filter((folder) => {
    const top = isInsideAny(folder, changeable) && linkedTopOf(folder);
    return top && top !== checkoutOf(cwd) && (!isInsideAny(top, writeRoots) || isInsideAny(top, denyPaths));
  });
  return {
    policy,
    repositories,
    changeable,
    consulted: [...consulted, ...traces.flatMap(({ links }) => links.map(({ path }) => path))],
    attached: [...gitFolders, view?.gitFolder, readRoots.includes(cwd) && gitFolderOutside(cwd)].flatMap((path) =>
      path || []
    ),
    excerpt: view?.excerpt,
    settings: env ? userGitFiles(env) : [],
    atRisk,
    gitPlaces: new Set(ofGit.map((place) => place.real)),
    frozen: [...atRisk.filter((path) => !unfrozen.has(path)), ...ofMain, ...otherWorktrees],
    env: env && otherWorktrees.length ? variablesFor(GC_BESIDE_FROZEN, env) : undefined,
  };
}

/** Deno's flags can hide a place from us, or a link on the way to it. It would then be guarded under the wrong name. */
function requireSight(consulted: string[], guarded: string[]): void {
  if (mayRead()) return;
  const refuse = (what: string): never => {
    const fix = "add it to Deno's --allow-read flag (`mistermorph permissions` prints all that a command needs)";
    throw new Failure("sandbox_unavailable", `Cannot tell what to protect without reading ${what}: ${fix}`);
  };
  for (const path of consulted) if (!mayRead(path)) refuse(quote(path));
  for (const path of guarded) {
    // Some file systems give the real path in their own letter case.
    const actual = ifReachable(() => realPath(path)) ?? path;
    if (actual.toLowerCase() !== path.toLowerCase()) refuse(`the link on the way to ${quote(path)}`);
  }
}
