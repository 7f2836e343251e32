import type { Config } from "../config/schema.ts";
import type { Program } from "../sandbox/process.ts";
import { openSandbox, type Sandbox, type SandboxRequest } from "../sandbox/sandbox.ts";
import type { AgentProfile } from "./profile.ts";

export interface ConfineOptions extends Pick<SandboxRequest, "protectedPaths" | "isSecret"> {
  /** Readable beyond the profile's roots: the folders of the skills in the catalogue. */
  extraReadPaths?: string[];
  /** Where the agent's own record of the conversation must outlive the run, for a saved session. */
  keepStateIn?: string;
  signal?: AbortSignal;
  /** Told of slow steps, such as installing the agent. */
  onNotice?: (message: string) => void;
}

export interface ConfinedAgent {
  sandbox: Sandbox;
  /** What to start in the sandbox. */
  program: Program;
  /** Session options that the agent needs to work in this sandbox. Sent only where the agent offers them. */
  sessionOptions: Record<string, unknown>;
}

/** Opens the sandbox for an agent. Throws a `Failure`: `start_failed` or `sandbox_unavailable`. */
export async function confineAgent(
  profile: AgentProfile,
  config: Config,
  options: ConfineOptions = {},
): Promise<ConfinedAgent> {
  const sandbox = await openSandbox({
    ...profile,
    config,
    backend: profile.sandbox,
    readRoots: [...profile.readRoots, ...options.extraReadPaths ?? []],
  });
  return { sandbox, program: { command: profile.command, args: profile.args }, sessionOptions: {} };
}
