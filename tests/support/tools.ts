// The programs that tests and the benchmark start. Typed, because the benchmark is.
import { existsSync, realpathSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { delimiter, join, resolve } from "node:path";
import process from "node:process";

export const REPO = resolve(import.meta.dirname!, "../..");
export const BINARY = process.env.MISTERMORPH_TEST_BINARY ?? join(REPO, "dist/bun/mistermorph");
export const BUN = realpathSync(join(REPO, "node_modules/bun/bin/bun.exe"));
export const SYSTEM_PATH = "/usr/bin:/bin:/usr/sbin:/sbin";

/** Shared, or every run would compile the sources again in its own home. */
export const DENO_DIR = process.env.DENO_DIR ?? join(REPO, "dist/deno_cache");

export const RUNTIMES = {
  binary: [BINARY],
  deno: [
    Deno.execPath(),
    "run",
    "--quiet",
    "--no-prompt",
    "--unstable-lazy-dynamic-imports",
    "-P=cli",
    join(REPO, "main.ts"),
  ],
};

const TOOLS_BIN = join(REPO, ".tools/npm/node_modules/.bin");

/** For PATH: the real agents and the peers as scripts/install_tools.sh leaves them, and the Node that they need. */
export const TOOLS_PATH = [TOOLS_BIN, join(REPO, ".tools/node/bin")].join(delimiter);

export function isInstalled(command: string): boolean {
  return existsSync(join(TOOLS_BIN, command));
}

/** Whether this process has only loopback, as under scripts/offline.sh. */
export function isOffline(): boolean {
  return Object.values(networkInterfaces()).flat().every((address) => address?.internal);
}
