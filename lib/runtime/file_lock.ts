// `flock`, which the kernel releases when its holder ends, and at no other time.
import { closeSync, constants, fstatSync, openSync } from "node:fs";
import { constants as os } from "node:os";
import { IS_DENO } from "./host.ts";
import { type Libc, openLibc } from "./libc.ts";

export interface LockableFile {
  inode: number;
  /** False if another holder is in the way. */
  tryLock(isExclusive: boolean): boolean;
  close(): void;
}

const [LOCK_SH, LOCK_EX, LOCK_NB] = [1, 2, 4];

let libc: Libc<"flock"> | undefined;

/** An exclusive lock on a network file system takes a file that is open for writing. */
export function openLockable(path: string, access: "read" | "write" | "create"): LockableFile {
  if (IS_DENO) {
    const file = Deno.openSync(path, { read: true, write: access !== "read", createNew: access === "create" });
    return { inode: file.statSync().ino!, tryLock: (only) => file.tryLockSync(only), close: () => file.close() };
  }
  const flags = { read: constants.O_RDONLY, write: constants.O_RDWR, create: "wx+" };
  const descriptor = openSync(path, flags[access]);
  return {
    inode: fstatSync(descriptor).ino,
    tryLock(isExclusive) {
      const result = (libc ??= openLibc("flock")).call(
        "flock",
        descriptor,
        (isExclusive ? LOCK_EX : LOCK_SH) | LOCK_NB,
      );
      if (result === 0 || result === -os.errno.EAGAIN) return result === 0;
      throw new Error(`Cannot lock ${JSON.stringify(path)} (error ${-result}): choose a file system that has locks`);
    },
    close: () => closeSync(descriptor),
  };
}
