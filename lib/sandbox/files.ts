// File access on behalf of a confined program or a model. It runs with our rights, so the policy is all that holds it.
import { mkdirSync, readFileSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { writeFileAtomically } from "../base/atomic_write.ts";
import { Failure, quote } from "../base/errors.ts";
import { checkAccess, type Policy } from "./policy.ts";

/** Throws a `Failure` (`denied`, `not_a_file`, `too_large`), or the system's error, such as `ENOENT`. */
export function readConfined(policy: Policy, path: string, maxBytes: number): Uint8Array {
  const real = checkAccess(policy, path, "read");
  const stats = statSync(real);
  if (!stats.isFile()) throw new Failure("not_a_file", `Cannot read ${quote(path)}: it is not a regular file`);
  if (stats.size > maxBytes) throw new Failure("too_large", `Cannot read ${quote(path)}: it is over ${maxBytes} bytes`);
  return readFileSync(real);
}

/** Replaces the file atomically, keeping its mode, and makes missing folders. Throws as `readConfined` does. */
export function writeConfined(policy: Policy, path: string, content: string | Uint8Array): void {
  const real = checkAccess(policy, path, "write");
  mkdirSync(dirname(real), { recursive: true });
  writeFileAtomically(real, content);
}
