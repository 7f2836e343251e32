import { isAbsolute } from "node:path";
import { Failure, quote } from "../base/errors.ts";
import { isInside, realPath } from "../base/paths.ts";

/** What a confined program may touch. Every path is real and absolute. */
export interface Policy {
  cwd: string;
  readRoots: string[];
  writeRoots: string[];
  denyPaths: string[];
}

export type Access = "read" | "write";

/** The real path, if the policy allows this access to it. Otherwise throws a `Failure` with the code `denied`. */
export function checkAccess(policy: Policy, path: string, access: Access): string {
  const refuse = (why: string): Failure => new Failure("denied", `Cannot ${access} ${quote(path)}: ${why}`);
  if (!isAbsolute(path)) throw refuse("the path is not absolute");
  const real = realPath(path);
  const roots = access === "write" ? policy.writeRoots : [...policy.readRoots, ...policy.writeRoots];
  if (!roots.some((root) => isInside(real, root))) throw refuse(`it is outside the ${access} roots`);
  if (policy.denyPaths.some((hidden) => isInside(real, hidden))) throw refuse("it is hidden");
  return real;
}
