import * as z from "zod";
import { choice, duration, filledText, flag, section, text, textList, textMap } from "./fields.ts";
import { PERMISSION_MODES, SANDBOX_CHOICES } from "./choices.ts";

/** YAML 1.1 tools write `off` as `false`. */
export const sandboxChoice = z.preprocess((value) => value === false ? "off" : value, choice(SANDBOX_CHOICES));

const mcpServerFields = {
  type: choice(["stdio", "http", "streamable-http", "sse"]).optional(),
  command: filledText.optional(),
  args: z.array(text, "expected a list").default([]),
  env: textMap.default({}),
  url: filledText.optional(),
  headers: textMap.default({}),
};

const mcpServer = section({ name: filledText, ...mcpServerFields });

export const mcpServers = z.array(mcpServer, "expected a list") as z.ZodType<
  McpServerConfig[],
  (Pick<McpServerConfig, "name"> & Partial<McpServerConfig>)[]
>;

/** The `mcpServers` JSON that MCP hosts share. Each host adds keys of its own. */
export const mcpConfigSchema = z.object({
  mcpServers: z.record(z.string(), section({ ...mcpServerFields, disabled: flag.default(false) }, { open: true })),
}, 'expected {"mcpServers": {…}}');

export const agentSchema = section({
  name: filledText,
  enable: flag.default(true),
  preset: filledText.optional(),
  command: filledText.optional(),
  args: z.array(text, "expected a list").optional(),
  url: filledText.optional(),
  headers: textMap.default({}),
  env: textMap.default({}),
  inherit_env: textList.default([]),
  cwd: text.default("."),
  read_roots: textList.optional(),
  write_roots: textList.optional(),
  state_paths: textList.default([]),
  deny_paths: textList.default([]),
  sandbox: sandboxChoice.optional(),
  permissions: choice(PERMISSION_MODES).default("auto"),
  trust_project: flag.default(false),
  session_options: z.record(z.string(), z.unknown(), "expected keys with values").default({}),
  mcp_servers: mcpServers.default([]),
  timeout: duration.optional(),
  idle_timeout: duration.optional(),
}, { ignored: ["type"] });

export type AgentConfig = z.output<typeof agentSchema>;
export type McpServerConfig = z.output<typeof mcpServer>;
