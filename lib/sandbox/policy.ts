import { isAbsolute } from "node:path";
import { Failure, quote } from "../base/errors.ts";
import { isInside, realPath } from "../base/paths.ts";
import { deepestRoot, isInsideAny } from "./links.ts";

/** What a confined program may touch. Every path is real and absolute. */
export interface Policy {
  cwd: string;
  readRoots: string[];
  writeRoots: string[];
  denyPaths: string[];
  /** Writable beside the roots: the private temporary folder and the agent's own state. */
  scratchPaths?: string[];
  /** Places that run later with the user's rights. They stay unchanged, whether or not they exist. */
  protectedPaths?: string[];
  /** Our state folder is hidden and our cache is read-only, except for a root that lies deeper in them. */
  stateFolder?: string;
  cacheFolder?: string;
  /** Where programs' changes to a folder are kept until the run ends, by the folder. */
  layers?: Map<string, string>;
  /** Whether confined programs may be changing the roots while we use them. */
  inForce?: boolean;
}

export type Access = "read" | "write";

const MAX_PATH_LENGTH = 4096;

/** In any repository, at any depth. Letter case is ignored, as some file systems ignore it. */
const GIT_PLACE = /\/\.git(\/((modules|worktrees)\/.+\/)?(hooks(\/.*)?|config(\.worktree)?|commondir))?$/is;

/** The real path, if the policy allows this access to it. Otherwise throws a `Failure` with the code `denied`. */
export function checkAccess(policy: Policy, path: string, access: Access): string {
  const refuse = (why: string): Failure => new Failure("denied", `Cannot ${access} ${quote(path)}: ${why}`);
  if (path.length > MAX_PATH_LENGTH) {
    throw new Failure("denied", `Cannot ${access} a path of over ${MAX_PATH_LENGTH} characters`);
  }
  if (!isAbsolute(path)) throw refuse("the path is not absolute");
  if (path.includes("\0")) throw refuse("the path holds a null character");
  const real = resolveOrKeep(policy, path, access);
  const why = whyRefused(policy, real, access);
  if (why) throw refuse(why);
  return real;
}

/** Why the policy refuses this access to a real path, if it does. */
export function whyRefused(policy: Policy, real: string, access: Access): string | undefined {
  const root = deepestRoot(real, rootsFor(policy, access));
  if (root === undefined) return `it is outside the ${access} roots`;
  const covers = (folder?: string): boolean => !!folder && isInside(real, folder) && isInside(folder, root);
  if (isInsideAny(real, policy.denyPaths) || covers(policy.stateFolder)) return "it is hidden";
  if (access === "read") return undefined;
  if (covers(policy.cacheFolder) || GIT_PLACE.test(real) || isInsideAny(real, policy.protectedPaths ?? [])) {
    return "it is protected, because it runs later with your full rights";
  }
}

export function rootsFor(policy: Policy, access: Access): string[] {
  return [...access === "read" ? policy.readRoots : [], ...policy.writeRoots, ...policy.scratchPaths ?? []];
}

/** An error from outside the roots would tell what is there, so such a path is refused like any other. */
function resolveOrKeep(policy: Policy, path: string, access: Access): string {
  try {
    return realPath(path);
  } catch (error) {
    if (!path.includes("/..") && !whyRefused(policy, path, access)) throw error;
    return "";
  }
}
