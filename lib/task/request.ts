import type { AskPermission } from "../acp/permissions.ts";
import type { Grant } from "../broker/grants.ts";
import type { Secrets } from "../broker/secrets.ts";
import type { McpServerConfig } from "../config/agent_schema.ts";
import type { PermissionMode, SandboxChoice } from "../config/choices.ts";
import type { Config } from "../config/schema.ts";
import type { SkillLibrary } from "../skills/load.ts";
import type { Skill } from "../skills/skill.ts";
import type { RunEvent } from "./events.ts";
import type { OutputSchema } from "./structured_output.ts";

/** Which agent to start, and what to lay over its profile. These are the user's to set, never a model's. */
export interface AgentRequest {
  /** The name of a profile or a preset. */
  agent: string;
  /** Replaces the profile's `cwd`; relative roots move with it. */
  cwd?: string;
  /** Where the agent starts, without moving the roots. It must lie in them, so a model may choose it. */
  subdirectory?: string;
  readOnly?: boolean;
  /** Added to the profile's. */
  readRoots?: string[];
  /** In place of the profile's. */
  writeRoots?: string[];
  sandbox?: SandboxChoice;
  permissions?: PermissionMode;
  /** Session options, over the profile's. */
  options?: Record<string, unknown>;
  model?: string;
  mcpServers?: McpServerConfig[];
  /** 0 means none. */
  timeoutMs?: number;
  idleTimeoutMs?: number;
  /** Skills that the agent is told to read first. */
  skills?: string[];
  skillsDirs?: string[];
  /** Auth profiles to grant although no skill declares them. */
  authProfiles?: string[];
  /** Saves the conversation under this name, or continues it. */
  session?: string;
}

export interface TurnRequest {
  task: string;
  outputSchema?: OutputSchema;
}

export type DelegateRequest = AgentRequest & TurnRequest;

export interface DelegateContext {
  config: Config;
  /** Without it, `permissions: ask` refuses. */
  ask?: AskPermission;
  /** Skills discovered earlier, when many tasks share them. */
  library?: SkillLibrary;
  /** Set when a model wrote the task: the agent gets no skill or auth profile beyond these. */
  parent?: { skills: Skill[]; authProfiles: Grant };
  /** The parent's, when it knows a model key that is not in the config. */
  secrets?: Secrets;
}

export interface TurnOptions {
  signal?: AbortSignal;
  onEvent?(event: RunEvent): void;
}
