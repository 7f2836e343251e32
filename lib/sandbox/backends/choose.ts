import { existsSync } from "node:fs";
import process from "node:process";
import { Failure, messageOf } from "../../base/errors.ts";
import { IS_DENO, IS_MAC } from "../../runtime/host.ts";
import { searchPathOutside } from "../process.ts";
import type { Backend, BackendName } from "./backend.ts";
import { probeBubblewrap } from "./bubblewrap.ts";

/** Each rejects with why its backend does not work here, and the fix. */
const PROBES: Record<BackendName, (searchPath: string) => Promise<Backend>> = {
  bubblewrap: probeBubblewrap,
  landlock: async () => (await import("./landlock.ts")).probeLandlock(),
  seatbelt: async () => (await import("./seatbelt.ts")).probeSeatbelt(),
};

const PLATFORMS: Record<BackendName, string> = { bubblewrap: "linux", landlock: "linux", seatbelt: "darwin" };

/** In order of preference. */
const NATIVE = (Object.keys(PLATFORMS) as BackendName[]).filter((name) => PLATFORMS[name] === process.platform);

/** The runs of a batch share one probe. */
const probed = new Map<string, Promise<Backend>>();

function probe(name: BackendName, searchPath: string): Promise<Backend> {
  if (!NATIVE.includes(name)) return Promise.reject(new Error(`it does not run on ${process.platform}`));
  // Deno lets no program look there without every permission.
  if (!IS_DENO && !IS_MAC && !existsSync("/proc/self")) return Promise.reject(new Error("it needs /proc; mount one"));
  const key = `${name} ${searchPath}`;
  if (!probed.has(key)) probed.set(key, PROBES[name](searchPath));
  return probed.get(key)!;
}

/** No program is taken from `writable`. Throws a `Failure` with the code `sandbox_unavailable`. */
export async function chooseBackend(choice: BackendName | "auto", writable: string[]): Promise<Backend> {
  const problems: string[] = [];
  for (const name of choice === "auto" ? NATIVE : [choice]) {
    try {
      return await probe(name, searchPathOutside(writable));
    } catch (error) {
      problems.push(`${name}: ${messageOf(error)}`);
    }
  }
  const why = problems.join(". ") || `there is no sandbox for ${process.platform}; use WSL 2 or a container`;
  throw new Failure(
    "sandbox_unavailable",
    `Cannot confine the agent. ${why}. To run it unconfined, pass --sandbox off`,
  );
}

export interface BackendStatus {
  name: BackendName;
  /** Why it does not work, and the fix. Missing if it works. */
  problem?: string;
}

/** This platform's backends, in the order that `sandbox: auto` tries them. */
export function listBackends(): Promise<BackendStatus[]> {
  return Promise.all(
    NATIVE.map((name) =>
      probe(name, searchPathOutside([])).then(() => ({ name }), (error) => ({ name, problem: messageOf(error) }))
    ),
  );
}
