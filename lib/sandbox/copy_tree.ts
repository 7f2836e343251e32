import { copyFileSync, mkdirSync, utimesSync } from "node:fs";
import { basename, join } from "node:path";
import { entriesOf, statOf } from "./links.ts";

/**
 * Copies the readable files and folders at `source`, if any, and keeps each file's time. `cpSync` would look at every
 * folder above both paths, which Deno's flags may not allow.
 */
export function copyTree(source: string, destination: string): void {
  const stats = statOf(source);
  if (!stats || !(stats.mode & 0o400)) return;
  if (stats.isFile()) {
    copyFileSync(source, destination);
    utimesSync(destination, stats.atimeMs / 1000, stats.mtimeMs / 1000);
  } else if (stats.isDirectory()) {
    mkdirSync(destination, { recursive: true });
    for (const entry of entriesOf(source)) copyTree(entry, join(destination, basename(entry)));
  }
}
