import { closeSync, constants, openSync, readlinkSync } from "node:fs";
import { basename, dirname } from "node:path";
import process from "node:process";
import { Failure, quote } from "../base/errors.ts";
import { IS_DENO, IS_MAC } from "../runtime/host.ts";
import { ownsProcess } from "../runtime/self.ts";
import { ifReachable, trace } from "./links.ts";

/** Opens a folder that may be entered and not listed. */
const O_PATH = 0o10000000;

/** Deno makes every path absolute and keeps us out of /proc. macOS has only the working directory to hold one with. */
export function canHoldFolders(): boolean {
  return !IS_DENO && (!IS_MAC || ownsProcess());
}

/**
 * Checks that no link leads to the folder of `real`, and gives `step` a path to use in place of `real`. Where folders
 * can be held, that path stays in this folder, whatever is renamed meanwhile.
 */
export function inFolder<T>(real: string, step: (held: string) => T): T {
  const folder = dirname(real);
  const verified = (actual: string, held: string): T => {
    if (actual !== folder) throw changed(folder);
    return step(held);
  };
  if (!canHoldFolders()) return verified(trace(folder).real, real);
  // This way is also the faster, but a program that uses the library has threads that would see it.
  if (ownsProcess()) return inWorkingDirectory(folder, () => verified(process.cwd(), basename(real)));
  const descriptor = openSync(folder, O_PATH | constants.O_DIRECTORY);
  const handle = `/proc/self/fd/${descriptor}`;
  try {
    return verified(readlinkSync(handle), `${handle}/${basename(real)}`);
  } catch (error) {
    if (error instanceof Error) error.message = error.message.replaceAll(`${handle}/`, () => `${folder}/`);
    throw error;
  } finally {
    closeSync(descriptor);
  }
}

function inWorkingDirectory<T>(folder: string, step: () => T): T {
  const previous = process.cwd();
  process.chdir(folder);
  try {
    return step();
  } finally {
    ifReachable(() => process.chdir(previous));
  }
}

export function changed(path: string): Failure {
  return new Failure("denied", `Cannot use ${quote(path)}: the path changed while it was being used`);
}
