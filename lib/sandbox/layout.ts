// Turns a policy into the layout that a backend enforces.
import { homedir } from "node:os";
import { Failure, quote } from "../base/errors.ts";
import { installationOf } from "./installation.ts";
import { isInsideAny, type Link, statOf, trace } from "./links.ts";
import { type Policy, rootsFor, whyRefused } from "./policy.ts";
import type { Program } from "./process.ts";
import { commonReadPaths, serviceSockets, SYSTEM_FOLDERS, systemSecrets, toolchainSecrets } from "./readable.ts";
import { findToolchains, type Toolchains } from "./toolchains/find.ts";
import { programPaths } from "./toolchains/programs.ts";
import { glanceAt, type HardLinked, hardLinkedIn } from "./toolchains/project.ts";
import { trustOf } from "./toolchains/trust.ts";

/** All that a confined program can reach. The paths are real. Where two lists overlap, the deeper path decides. */
export interface Layout {
  cwd: string;
  /** The roots, state paths and other folders that were asked for by name. */
  roots: string[];
  readable: string[];
  /** Folders that are there and can be listed, though what is in them may be out of reach. */
  listable: string[];
  writable: string[];
  hidden: string[];
  sockets: string[];
  /** Protected places in `writable`, whether or not they exist, and the links that lead to them. */
  protected: string[];
  /** Protected too, but never to be changed even for a moment: our cache, and code that we run during the run. */
  sealed: string[];
  /** The links by which the readable paths are known. */
  links: Link[];
  /** The user's caches and settings, and the project's folders that share their files. */
  toolchains?: Toolchains & { hardLinked: HardLinked[] };
}

/** What programs need beside the roots. */
export interface Extras {
  /** Writable beside the roots, and guarded as they are: an agent's own state. */
  statePaths?: string[];
  /** Writable folders of our own making, in which nothing needs guarding. */
  privatePaths?: string[];
  /** Programs whose installations are readable. */
  programs?: Program[];
  /** Readable by programs, though not through the callbacks. They may be links, or missing. */
  readPaths?: string[];
  /** For a sandbox that runs only programs of our choosing: it gets none of the user's caches and settings. */
  withoutToolchains?: boolean;
  /** The checkout that the working folder is a copy of. Its links are trusted no more than the copy's. */
  original?: string;
  /** Variables that the user set for the run. */
  env?: Record<string, string>;
  /** Accepts each variable that holds a secret. No child gets one, whatever else asks for it. */
  isSecret?: (name: string, value: string) => boolean;
}

/** Parts of a folder outside the roots. The paths are real. */
export interface Excerpt {
  /** As `Layout.listable`. */
  folders: string[];
  shown: string[];
  /** In `shown`. */
  hidden: string[];
  links: Link[];
}

/** A policy, and what follows from the folders that it names. */
export interface Reach {
  policy: Policy;
  /** Where a change outlives the run. */
  changeable: string[];
  /** Real paths outside the roots that belong to them. */
  attached: string[];
  excerpt?: Excerpt;
  /** As `Extras.readPaths`. */
  settings: string[];
  /** What is to be read-only in `changeable`, and the links that lead to it. */
  frozen: string[];
  /** Variables that programs need, to work with that. */
  env?: Record<string, string>;
}

export function layOut(request: Extras, found: Reach, env: Record<string, string>): Layout {
  const { policy, changeable, excerpt } = found;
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
  const trust = trustOf(policy, changeable, request.original);
  const project = request.withoutToolchains ? undefined : glanceAt(policy);
  const search = { policy, changeable, trust, searchPath: env.PATH ?? "", given: request.env };
  const toolchains = project && findToolchains({ ...search, project, isSecret: request.isSecret });
  const common = commonReadPaths(env);
  const needed = [
    ...common,
    ...project ? programPaths(project, env, trust, common) : [],
    ...toolchains?.paths ?? [],
    ...found.settings,
    ...installations.flatMap(({ paths }) => paths),
    ...request.readPaths ?? [],
  ];
  const present = [...new Set(needed)].map(trace).filter(({ stats }) => stats);
  const traces = present.filter((path) =>
    SYSTEM_FOLDERS.includes(path.real) || !trust.isSteered(path) && !trust.isWide(path.real)
  );
  const isShown = (path: string): boolean => !isInsideAny(path, policy.denyPaths);
  const granted = [...roots, ...found.attached, ...traces.map(({ real }) => real)];
  const readable = [...granted, ...excerpt?.shown ?? []].filter(isShown);
  // A link of theirs opens nothing, but still leads to what is readable anyway, as an environment's `lib64` does.
  const harmless = present.filter((path) => trust.isSteered(path) && isInsideAny(path.real, readable));
  const withheld = [
    ...systemSecrets(),
    ...toolchainSecrets(env),
    ...installations.flatMap(({ withheld }) => withheld),
    home.real,
  ]
    .filter((path) => path !== "/" && !isInsideAny(path, roots) && !statOf(path)?.isSymbolicLink());
  const hidden = [
    ...policy.denyPaths,
    policy.stateFolder!,
    ...withheld,
    ...excerpt?.hidden.filter((path) => !isInsideAny(path, granted)) ?? [],
  ];
  const special = [...hidden, ...roots, ...policy.protectedPaths ?? [], policy.cacheFolder!, policy.cwd];
  return {
    cwd: policy.cwd,
    roots,
    readable: [...new Set(readable)].filter((path) => !hidden.includes(path)),
    listable: excerpt?.folders ?? [],
    writable: writable.filter(isShown),
    hidden: hidden.filter((path) => isInsideAny(path, readable)),
    sockets: serviceSockets().map((path) => trace(path).real).filter((path) =>
      isInsideAny(path, readable) && statOf(path)
    ),
    protected: found.frozen,
    sealed: [policy.cacheFolder!].filter((path) => isInsideAny(path, changeable)),
    links: [home, ...traces, ...harmless, ...excerpt ? [excerpt] : []].flatMap(({ links }) => links),
    toolchains: toolchains && { ...toolchains, hardLinked: hardLinkedIn(project, policy, special) },
  };
}
