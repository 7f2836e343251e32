import type { McpServer } from "@agentclientprotocol/sdk";
import { Failure, quote } from "../base/errors.ts";
import type { McpServerConfig } from "../config/agent_schema.ts";
import { fieldsOf } from "./fields.ts";

const pairs = (values: Record<string, string>): { name: string; value: string }[] =>
  Object.entries(values).map(([name, value]) => ({ name, value }));

/** The servers as `session/new` takes them. One that the agent cannot take is an error: it would be skipped in silence. */
export function mcpServersFor(servers: McpServerConfig[], capabilities: unknown): McpServer[] {
  return servers.map(({ name, type, command, args, env, url, headers }): McpServer => {
    if (command !== undefined) return { name, command, args, env: pairs(env) };
    const transport = type === "sse" ? "sse" : "http";
    if (!fieldsOf(capabilities)[transport]) {
      const offered = ["stdio", ...["http", "sse"].filter((other) => fieldsOf(capabilities)[other])].join(" and ");
      throw new Failure(
        "mcp_unsupported",
        `Cannot pass MCP server ${quote(name)} over ${transport}: the agent takes only ${offered}`,
      );
    }
    return { type: transport, name, url: url!, headers: pairs(headers) };
  });
}
