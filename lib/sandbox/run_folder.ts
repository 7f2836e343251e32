import { mkdtempSync, realpathSync } from "node:fs";
import { hostname, tmpdir } from "node:os";
import { basename, join } from "node:path";
import process from "node:process";
import { Failure, messageOf, quote } from "../base/errors.ts";
import { isRunning } from "../base/lock.ts";
import { entriesOf, statOf } from "./links.ts";
import { removeTree } from "./remove_tree.ts";

let hasSwept = false;

/** Its name says whose it is: a kill may come before the journal knows of it, or after, and `off` has no journal. */
export function makeRunFolder(): string {
  // Short, since a socket's path is: the names of a cluster's hosts differ at their ends.
  const prefix = `mistermorph-${hostname().split(".")[0]!.replaceAll(/\W/g, "").slice(-10)}-`;
  try {
    if (!hasSwept) removeAbandoned(prefix);
    hasSwept = true;
    return realpathSync(mkdtempSync(join(tmpdir(), `${prefix}${process.pid}-`)));
  } catch (cause) {
    const why = `${messageOf(cause)}; set TMPDIR to a writable folder`;
    throw new Failure("sandbox_unavailable", `Cannot make a private folder in ${quote(tmpdir())}: ${why}`, { cause });
  }
}

function removeAbandoned(prefix: string): void {
  for (const path of entriesOf(tmpdir())) {
    const [, pid] = new RegExp(`^${prefix}(\\d+)-\\w{6}$`).exec(basename(path)) ?? [];
    if (!pid || statOf(path)?.uid !== process.getuid?.() || isRunning(Number(pid))) continue;
    try {
      removeTree(path);
    } catch {
      // What another run left must not stop this one.
    }
  }
}
