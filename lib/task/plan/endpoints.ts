// Checks on the other ends that a profile names: a remote agent, and MCP servers.
import type { Remote } from "../../acp/remote_link.ts";
import { messageOf, quote, UsageError } from "../../base/errors.ts";
import { resolveUserPath } from "../../base/paths.ts";
import { MIB, readUserFile } from "../../base/text.ts";
import { mcpConfigSchema, type McpServerConfig } from "../../config/agent_schema.ts";
import { validate } from "../../config/validate.ts";
import { expandTree } from "../../config/variables.ts";
import { SERVER_NAME } from "../../mcp/options.ts";
import { findCommand } from "../../sandbox/process.ts";

const MAX_FILE_BYTES = 4 * MIB;

export function isLoopback(url: string): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(new URL(url).hostname);
}

export function checkedRemote(url: string, headers: Record<string, string>): Remote {
  const parsed = URL.parse(url);
  if (!parsed || !/^(http|ws)s?:$/.test(parsed.protocol)) {
    throw new UsageError(
      "Invalid url in the profile: expected one that starts with https://, wss://, http:// or ws://",
    );
  }
  const shown = quote(`${parsed.protocol}//${parsed.host}`);
  if (!["https:", "wss:"].includes(parsed.protocol) && !isLoopback(url)) {
    throw new UsageError(`Refusing ${shown}: TLS is required off loopback; use https:// or wss://`);
  }
  if (parsed.username || parsed.password) throw new UsageError(`Refusing ${shown}: put its credentials in headers`);
  return { url, headers: checkedHeaders(headers) };
}

export function readMcpConfig(path: string): McpServerConfig[] {
  const source = `MCP config ${quote(path)}`;
  const text = readUserFile(path, "MCP config", MAX_FILE_BYTES);
  let tree: unknown;
  try {
    tree = JSON.parse(text);
  } catch (cause) {
    throw new UsageError(`Invalid ${source}: ${messageOf(cause)}`, { cause });
  }
  const { expanded, unset } = expandTree(tree, source);
  const { mcpServers } = validate(mcpConfigSchema, expanded, source);
  const used = unset.find(({ path: [top, name] }) => top === "mcpServers" && !mcpServers[String(name)]?.disabled);
  if (used) throw used.error;
  return Object.entries(mcpServers).flatMap(([name, { disabled, ...server }]) => disabled ? [] : [{ name, ...server }]);
}

/** A later server replaces an earlier one of the same name, so that a flag wins over the profile. */
export function checkedMcpServers(servers: McpServerConfig[]): McpServerConfig[] {
  return [...new Map(servers.map((server) => [server.name, server])).values()].map((given) => {
    const server = structuredClone(given);
    const { name, type, command, url } = server;
    const invalid = (problem: string): UsageError => new UsageError(`Invalid MCP server ${quote(name)}: ${problem}`);
    if (name === SERVER_NAME) throw invalid("the name is kept for our own tools; choose another");
    if ((command === undefined) === (url === undefined)) throw invalid("it needs either a command or a url");
    if (type && (type === "stdio") !== (url === undefined)) {
      throw invalid(`type ${type} needs a ${url ? "command" : "url"}`);
    }
    if (command === undefined) {
      if (!/^https?:$/.test(URL.parse(url!)?.protocol ?? "")) {
        throw invalid("its url must start with https:// or http://");
      }
      return { ...server, headers: checkedHeaders(server.headers) };
    }
    return { ...server, command: command.includes("/") ? resolveUserPath(command) : command };
  });
}

/** Agents carry on without a server that they cannot start. The protocol wants an absolute path, too. */
export function locateMcpServer(server: McpServerConfig): McpServerConfig {
  if (server.command === undefined) return server;
  const command = findCommand(server.command);
  if (!command) {
    throw new UsageError(`Cannot start MCP server ${quote(server.name)}: command ${quote(server.command)} not found`);
  }
  return { ...server, command };
}

function checkedHeaders(headers: Record<string, string>): Record<string, string> {
  for (const [name, value] of Object.entries(headers)) {
    if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name) || /[^\t\x20-\x7e]/.test(value)) {
      throw new UsageError(`Invalid header ${quote(name)}: names and values must be printable ASCII on one line`);
    }
  }
  return { ...headers };
}
