import { closeSync, fchmodSync, fsyncSync, openSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** Replaces a file whole or not at all. An existing file keeps its mode; a new one gets `mode`. */
export function writeFileAtomically(path: string, content: string | Uint8Array, mode = 0o644): void {
  const existing = statSync(path, { throwIfNoEntry: false });
  const staged = join(dirname(path), `.${crypto.randomUUID()}.tmp`);
  let descriptor: number | undefined;
  try {
    descriptor = openSync(staged, "wx", mode);
    if (existing) fchmodSync(descriptor, existing.mode & 0o777);
    writeFileSync(descriptor, content);
    fsyncSync(descriptor);
    renameSync(staged, path);
  } catch (error) {
    if (descriptor !== undefined) rmSync(staged, { force: true });
    // The system names the staged file, which the user never heard of, or no file at all.
    if (error instanceof Error && "syscall" in error) error.message = `${error.message.split(" '")[0]} '${path}'`;
    throw error;
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}
