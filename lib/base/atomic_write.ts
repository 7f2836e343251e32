import { closeSync, fchmodSync, fsyncSync, openSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** Replaces a file whole or not at all. An existing file keeps its mode; a new one gets `mode`. */
export function writeFileAtomically(path: string, content: string | Uint8Array, mode = 0o644): void {
  const existing = statSync(path, { throwIfNoEntry: false });
  const staged = join(dirname(path), `.${crypto.randomUUID()}.tmp`);
  const descriptor = openSync(staged, "wx", mode);
  try {
    if (existing) fchmodSync(descriptor, existing.mode & 0o777);
    writeFileSync(descriptor, content);
    fsyncSync(descriptor);
    renameSync(staged, path);
  } catch (error) {
    rmSync(staged, { force: true });
    throw error;
  } finally {
    closeSync(descriptor);
  }
}
