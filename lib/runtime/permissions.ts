// Deno's permissions, which confine our own process. Bun and Node have none.
import { IS_DENO } from "./host.ts";

/** What a command needs beyond our environment. The paths are absolute, and need not exist. */
export interface Needs {
  read?: string[];
  /** Read too. */
  write?: string[];
  /** Hosts, with or without a port. `EVERY_HOST` stands for all. */
  net?: string[];
  run?: boolean;
}

export const EVERY_HOST = "*";

/** The host and port that a request to `url` connects to. */
export function hostOf(url: string): string {
  const { hostname, port, protocol } = new URL(url);
  return `${hostname}:${port || (["https:", "wss:"].includes(protocol) ? 443 : 80)}`;
}

/** Whether Deno lets us look at `path`, or without one, at everything. */
export function mayRead(path?: string): boolean {
  return !IS_DENO || Deno.permissions.querySync({ name: "read", path }).state === "granted";
}
