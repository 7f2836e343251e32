// Turns a policy into the layout that a backend enforces.
import { homedir } from "node:os";
import { Failure, quote } from "../base/errors.ts";
import { isInside } from "../base/paths.ts";
import { installationOf } from "./installation.ts";
import { isInsideAny, type Link, statOf, trace } from "./links.ts";
import { type Policy, rootsFor, whyRefused } from "./policy.ts";
import type { Program } from "./process.ts";
import { commonReadPaths, serviceSockets, SYSTEM_FOLDERS, systemSecrets, toolchainSecrets } from "./readable.ts";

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
  const needed = [
    ...commonReadPaths(env),
    ...found.settings,
    ...installations.flatMap(({ paths }) => paths),
    ...request.readPaths ?? [],
  ];
  const traces = [...new Set(needed)].map(trace).filter(({ real, links, stats }) => {
    if (!stats || SYSTEM_FOLDERS.includes(real)) return stats;
    // A link in the project may be the checkout's or an agent's, so it must not choose what is readable.
    const isSteered = links.some(({ path }) =>
      isInsideAny(path, [...policy.cwd === "/" ? [] : [policy.cwd], ...changeable])
    );
    return !isSteered && ![home.real, policy.cwd, "/tmp"].some((folder) => isInside(folder, real));
  });
  const isShown = (path: string): boolean => !isInsideAny(path, policy.denyPaths);
  const granted = [...roots, ...found.attached, ...traces.map(({ real }) => real)];
  const readable = [...granted, ...excerpt?.shown ?? []].filter(isShown);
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
    links: [home, ...traces, ...excerpt ? [excerpt] : []].flatMap(({ links }) => links),
  };
}
