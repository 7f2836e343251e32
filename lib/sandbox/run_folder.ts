import { mkdtempSync } from "node:fs";
import { hostname, tmpdir } from "node:os";
import { basename, join } from "node:path";
import process from "node:process";
import { Failure, messageOf, quote } from "../base/errors.ts";
import { isAbandoned, tryLock } from "../base/lock.ts";
import { realPath } from "../base/paths.ts";
import { entriesOf, statOf } from "./links.ts";
import { removeFolder, removeTree } from "./remove_tree.ts";

let hasSwept = false;

export interface RunFolder {
  path: string;
  remove(): Promise<void>;
}

/** It is locked while its run lives: a kill may come before the journal knows of it, and `off` has no journal. */
export function makeRunFolder(): RunFolder {
  // Short, since a socket's path is: the names of a cluster's hosts differ at their ends.
  const host = hostname().split(".")[0]!.replaceAll(/\W/g, "").slice(-10);
  try {
    if (!hasSwept) removeAbandoned(host);
    hasSwept = true;
    while (true) {
      const path = realPath(mkdtempSync(join(tmpdir(), `mistermorph-${host}-${process.pid}-`)));
      const lock = tryLock(path);
      if (lock) return { path, remove: () => removeFolder(path).finally(lock.release) };
    }
  } catch (cause) {
    const why = `${messageOf(cause)}; set TMPDIR to a writable folder`;
    throw new Failure("sandbox_unavailable", `Cannot make a private folder in ${quote(tmpdir())}: ${why}`, { cause });
  }
}

function removeAbandoned(ourHost: string): void {
  for (const path of entriesOf(tmpdir())) {
    const [, host, pid] = /^mistermorph-(\w*)-(\d+)-\w{6}$/.exec(basename(path)) ?? [];
    if (!pid || statOf(path)?.uid !== process.getuid?.()) continue;
    try {
      if (isAbandoned(path, host === ourHost ? Number(pid) : undefined)) removeTree(path);
    } catch {
      // What another run left must not stop this one.
    }
  }
}
