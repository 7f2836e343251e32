// The real agents and the peers, as scripts/install_tools.sh leaves them. Typed, because the benchmark uses it too.
import { existsSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { delimiter, join, resolve } from "node:path";

const TOOLS = resolve(import.meta.dirname!, "../../.tools");

export const TOOLS_BIN = join(TOOLS, "npm/node_modules/.bin");

/** For PATH: the tools, and the Node that they need. */
export const TOOLS_PATH = [TOOLS_BIN, join(TOOLS, "node/bin")].join(delimiter);

export function isInstalled(command: string): boolean {
  return existsSync(join(TOOLS_BIN, command));
}

/** Whether this process has only loopback, as under scripts/offline.sh. */
export function isOffline(): boolean {
  return Object.values(networkInterfaces()).flat().every((address) => address?.internal);
}
