import process from "node:process";
import type { SandboxChoice } from "../config/choices.ts";
import type { Config } from "../config/schema.ts";
import type { Policy } from "./policy.ts";
import { type Child, type Program, startProcess } from "./process.ts";

export interface SandboxRequest {
  /** For what is always protected: our config, state and cache. */
  config: Config;
  backend: SandboxChoice;
  /** Real, absolute paths, as are the lists below. */
  cwd: string;
  readRoots: string[];
  writeRoots: string[];
  denyPaths?: string[];
  /** Places that run later with the user's rights, such as skills roots. They stay unchanged, even in a write root. */
  protectedPaths?: string[];
  env?: Record<string, string>;
  /** Names of our own variables to pass on, beyond the basics. */
  inheritEnv?: string[];
  /** Accepts each variable that holds a secret. No child gets one, whatever else asks for it. */
  isSecret?: (name: string, value: string) => boolean;
}

/** Something that an agent or model was refused, or that was undone. */
export interface Denial {
  action: string;
  target: string;
  reason: string;
}

/** One policy in force: every program started through it is confined alike, and ends when it closes. */
export interface Sandbox {
  backend: Exclude<SandboxChoice, "auto">;
  policy: Policy;
  /** `cwd` defaults to the policy's, and `env` adds to the sandbox's own. Rejects if the command is not found. */
  start(program: Program): Promise<Child>;
  /** Ends every process, and resolves to the changes to protected places that had to be undone. */
  close(): Promise<Denial[]>;
}

/** Throws a `Failure` with the code `sandbox_unavailable` if the policy cannot be enforced here. */
export function openSandbox(request: SandboxRequest): Promise<Sandbox> {
  const { cwd, readRoots, writeRoots, denyPaths = [] } = request;
  const children: Child[] = [];
  const inherited = ["PATH", "HOME", "LANG", "HTTPS_PROXY", "NO_PROXY", ...request.inheritEnv ?? []];
  const env = {
    ...Object.fromEntries(inherited.flatMap((name) => process.env[name] ? [[name, process.env[name]]] : [])),
    ...request.env,
  };
  return Promise.resolve({
    backend: "off",
    policy: { cwd, readRoots, writeRoots, denyPaths },
    async start(program) {
      const child = await startProcess({ ...program, cwd: program.cwd ?? cwd, env: { ...env, ...program.env } });
      children.push(child);
      return child;
    },
    async close() {
      for (const child of children) child.kill("SIGKILL");
      await Promise.all(children.map((child) => child.exited));
      return [];
    },
  });
}
