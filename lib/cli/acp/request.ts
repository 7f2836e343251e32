// From what a user typed to a request. Files are read here, and never for a model.
import { existsSync } from "node:fs";
import { messageOf, quote, UsageError } from "../../base/errors.ts";
import { MIB, readUserFile } from "../../base/text.ts";
import { mcpConfigSchema, type McpServerConfig } from "../../config/agent_schema.ts";
import { validate } from "../../config/validate.ts";
import { expandTree } from "../../config/variables.ts";
import type { AgentRequest } from "../../task/request.ts";
import { type OutputSchema, parseOutputSchema } from "../../task/structured_output.ts";
import type { TaskFlags } from "./flags.ts";

const MAX_FILE_BYTES = 4 * MIB;

export function requestOf(flags: TaskFlags & { agent: string }): AgentRequest {
  return {
    agent: flags.agent,
    cwd: flags.cwd,
    session: flags.session,
    model: flags.model,
    options: Object.fromEntries((flags.option ?? []).map(parseOption)),
    readOnly: flags.readOnly,
    readRoots: flags.readRoot,
    writeRoots: flags.writeRoot,
    sandbox: flags.sandbox,
    permissions: flags.permissions,
    skills: flags.skill,
    skillsDirs: flags.skillsDir,
    authProfiles: flags.authProfile,
    mcpServers: flags.mcpConfig?.flatMap(readMcpConfig),
    timeoutMs: flags.timeout,
    idleTimeoutMs: flags.idleTimeout,
  };
}

/** `--output-schema`: inline JSON, a file, or a bare label. */
export function outputSchemaOf(value: string): Promise<OutputSchema> {
  if (!isSchemaFile(value)) return parseOutputSchema(value);
  const text = readUserFile(value, "output schema", MAX_FILE_BYTES);
  if (!text.trimStart().startsWith("{")) {
    throw new UsageError(`Invalid output schema ${quote(value)}: expected a JSON object`);
  }
  return parseOutputSchema(text, value);
}

/** A mistyped file name must not pass for a label. */
export function isSchemaFile(value: string): boolean {
  return !value.trimStart().startsWith("{") && (existsSync(value) || /\/|\.(json|ya?ml)$/i.test(value));
}

function parseOption(text: string): [string, string | boolean] {
  const [, key, value] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (key === undefined) throw new UsageError(`Invalid --option ${quote(text)}: expected key=value`);
  return [key.trim(), value === "true" || value === "false" ? value === "true" : value!];
}

function readMcpConfig(path: string): McpServerConfig[] {
  const source = `MCP config ${quote(path)}`;
  const text = readUserFile(path, "MCP config", MAX_FILE_BYTES);
  let tree: unknown;
  try {
    tree = JSON.parse(text);
  } catch (cause) {
    throw new UsageError(`Invalid ${source}: ${messageOf(cause)}`, { cause });
  }
  const { expanded, unset } = expandTree(tree, source);
  const { mcpServers } = validate(mcpConfigSchema(), expanded, source);
  const used = unset.find(({ path: [top, name] }) => top === "mcpServers" && !mcpServers[String(name)]?.disabled);
  if (used) throw used.error;
  return Object.entries(mcpServers).flatMap(([name, { disabled, ...server }]) => disabled ? [] : [{ name, ...server }]);
}
