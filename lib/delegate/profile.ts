import type { Preset } from "../acp/presets.ts";
import type { McpServerConfig } from "../config/agent_schema.ts";
import type { PermissionMode, SandboxChoice } from "../config/choices.ts";

/** An agent as one run sees it: its config entry, preset and the run's flags, merged. Paths are real and absolute. */
export interface AgentProfile {
  name: string;
  preset?: Preset;
  /** A name on PATH, an absolute path, or `npx` (also when a preset's own command is not installed). */
  command: string;
  args: string[];
  env: Record<string, string>;
  inheritEnv: string[];
  cwd: string;
  readRoots: string[];
  writeRoots: string[];
  statePaths: string[];
  denyPaths: string[];
  sandbox: SandboxChoice;
  permissions: PermissionMode;
  sessionOptions: Record<string, unknown>;
  mcpServers: McpServerConfig[];
  timeoutMs: number;
  idleTimeoutMs: number;
}
