import { chmodSync, rmSync } from "node:fs";
import { rm } from "node:fs/promises";
import { entriesOf, statOf } from "./links.ts";

/** Removes what a program left behind, even folders that it made read-only, as Go's module cache is. */
export function removeTree(path: string): void {
  try {
    rmSync(path, { recursive: true, force: true });
  } catch {
    makeWritable(path);
    rmSync(path, { recursive: true, force: true, maxRetries: 3 });
  }
}

/** As `removeTree`, off this thread: it can take seconds, and the other tasks must be heard meanwhile. */
export function removeFolder(folder: string): Promise<void> {
  return rm(folder, { recursive: true, force: true }).catch(() => removeTree(folder));
}

function makeWritable(path: string): void {
  if (!statOf(path)?.isDirectory()) return;
  chmodSync(path, 0o700);
  entriesOf(path).forEach(makeWritable);
}
