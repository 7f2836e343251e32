import { chmodSync, rmSync } from "node:fs";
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

function makeWritable(path: string): void {
  if (!statOf(path)?.isDirectory()) return;
  chmodSync(path, 0o700);
  entriesOf(path).forEach(makeWritable);
}
