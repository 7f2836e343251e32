// Turns a request into the policy that the callbacks check and the layout that a backend enforces.
import { homedir } from "node:os";
import { join } from "node:path";
import { Failure, quote } from "../base/errors.ts";
import { isInside, realPath } from "../base/paths.ts";
import { mayRead } from "../runtime/permissions.ts";
import { installationOf } from "./installation.ts";
import { ancestorsOf, ifReachable, isInsideAny, type Link, linksIn, outermost, statOf, trace } from "./links.ts";
import { type Policy, rootsFor, whyRefused } from "./policy.ts";
import { findRepositories, gitFoldersOutside, gitPlaces, type Repositories } from "./protect/repositories.ts";
import { commonReadPaths, serviceSockets, SYSTEM_FOLDERS, systemSecrets, toolchainSecrets } from "./readable.ts";
import type { SandboxRequest } from "./sandbox.ts";

/** All that a confined program can reach. The paths are real. Where two lists overlap, the deeper path decides. */
export interface Layout {
  cwd: string;
  /** The roots, state paths and other folders that were asked for by name. */
  roots: string[];
  readable: string[];
  writable: string[];
  hidden: string[];
  sockets: string[];
  /** Protected places in `writable`, whether or not they exist, and the links that lead to them. */
  protected: string[];
  /** Protected too, but never to be changed even for a moment: our cache, and code that we run during the run. */
  sealed: string[];
  /** The links by which the readable paths are known. */
  links: Link[];
}

export interface Survey {
  policy: Policy;
  repositories: Repositories;
  /** Where a change outlives the run. */
  changeable: string[];
  /** Outside the roots, for a linked worktree. */
  gitReadable: string[];
  protectedLinks: string[];
  /** What decided the protected places. If one of these could not be seen, a place may have been missed. */
  consulted: string[];
}

const real = (path: string): string => trace(path).real;

/** The policy alone, for `readConfined` and `writeConfined` where no program is started. */
export function policyFor(request: SandboxRequest): Policy {
  return survey(request).policy;
}

export function survey(request: SandboxRequest): Survey {
  const { own, cwd, readRoots, writeRoots, statePaths = [] } = request;
  const outside = writeRoots.map(gitFoldersOutside);
  const changeable = [...writeRoots, ...statePaths, ...outside.flatMap(({ write }) => write).filter(statOf)];
  const repositories = findRepositories(writeRoots, cwd);
  const stateFolder = real(own.stateFolder);
  const named = [own.configFile, join(homedir(), ".morph/config.yaml"), ...request.protectedPaths ?? []];
  const places = [...new Set([...named, ...gitPlaces(repositories)])].map(trace);
  // A hook or a skill is often a link to somewhere else in the project.
  const linked = places.flatMap((place) => place.stats?.isDirectory() ? linksIn(place.real) : []).map(trace);
  const traces = [...places, ...linked];
  const ways = [...traces, ...[own.stateFolder, own.cacheFolder].map(trace)];
  const dotGits = [cwd, ...writeRoots].flatMap((folder) => [folder, ...ancestorsOf(folder)])
    .map((folder) => join(folder, ".git"));
  const denyPaths = [...request.denyPaths ?? [], own.configFile, join(stateFolder, "journal")].map(real);
  const guarded = [...denyPaths, ...traces.map((place) => place.real)];
  const consulted = [...dotGits, ...repositories.gitFolders, ...guarded];
  requireSight(consulted, guarded);
  return {
    policy: {
      cwd,
      readRoots,
      writeRoots,
      denyPaths,
      scratchPaths: [...statePaths, ...request.privatePaths ?? []],
      protectedPaths: [...new Set(traces.map((place) => place.real))],
      stateFolder,
      cacheFolder: real(own.cacheFolder),
    },
    repositories,
    changeable,
    consulted: [...consulted, ...traces.flatMap(({ links }) => links.map(({ path }) => path))],
    gitReadable: [...outside, ...readRoots.filter((root) => root === cwd).map(gitFoldersOutside)].flatMap(({ read }) =>
      read
    ),
    protectedLinks: [
      ...ways.flatMap(({ links }) => links.map(({ path }) => path)),
      ...repositories.pointers.map(({ path }) => path),
    ],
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

/** The protected places that the run could change. */
export function placesAtRisk({ policy, changeable, protectedLinks }: Survey): string[] {
  const isInOurFolders = (path: string): boolean =>
    whyRefused({ ...policy, denyPaths: [] }, path, "read") === "it is hidden";
  return outermost([...policy.protectedPaths!, ...protectedLinks].filter((path) => isInsideAny(path, changeable)))
    .filter((path) => !isInOurFolders(path));
}

export function layOut(request: SandboxRequest, found: Survey, env: Record<string, string>): Layout {
  const { policy, changeable } = found;
  for (const root of [...policy.writeRoots, ...request.statePaths ?? []]) {
    const why = whyRefused(policy, root, "write");
    if (why) {
      throw new Failure("sandbox_unavailable", `Cannot make ${quote(root)} writable: ${why}; choose another root`);
    }
  }
  const roots = rootsFor(policy, "read");
  const writable = [...changeable, ...request.privatePaths ?? []];
  const installations = (request.programs ?? []).map((program) => installationOf(program, policy.cwd, env));
  const home = trace(homedir());
  const needed = [...commonReadPaths(env), ...installations.flatMap(({ paths }) => paths), ...request.readPaths ?? []];
  const traces = [...new Set(needed)].map(trace).filter(({ real, links, stats }) => {
    if (!stats || SYSTEM_FOLDERS.includes(real)) return stats;
    // A link in the project may be the checkout's or an agent's, so it must not choose what is readable.
    const isSteered = links.some(({ path }) =>
      isInsideAny(path, [...policy.cwd === "/" ? [] : [policy.cwd], ...changeable])
    );
    return !isSteered && ![home.real, policy.cwd, "/tmp"].some((folder) => isInside(folder, real));
  });
  const isShown = (path: string): boolean => !isInsideAny(path, policy.denyPaths);
  const readable = [...roots, ...found.gitReadable, ...traces.map(({ real }) => real)].filter(isShown);
  const withheld = [
    ...systemSecrets(),
    ...toolchainSecrets(env),
    ...installations.flatMap(({ withheld }) => withheld),
    home.real,
  ]
    .filter((path) => path !== "/" && !isInsideAny(path, roots) && !statOf(path)?.isSymbolicLink());
  const hidden = [...policy.denyPaths, policy.stateFolder!, ...withheld];
  return {
    cwd: policy.cwd,
    roots,
    readable: [...new Set(readable)].filter((path) => !hidden.includes(path)),
    writable: writable.filter(isShown),
    hidden: hidden.filter((path) => isInsideAny(path, readable)),
    sockets: serviceSockets().map(real).filter((path) => isInsideAny(path, readable) && statOf(path)),
    protected: placesAtRisk(found),
    sealed: [policy.cacheFolder!].filter((path) => isInsideAny(path, changeable)),
    links: [home, ...traces].flatMap(({ links }) => links),
  };
}
