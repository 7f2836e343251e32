import { resolve } from "node:path";
import { Failure } from "../base/errors.ts";
import type { McpServerConfig } from "../config/agent_schema.ts";
import { serveOnLoopback } from "../mcp/loopback.ts";
import type { Policy } from "../sandbox/policy.ts";
import { urlFetchTool } from "../tools/url_fetch.ts";
import type { Context } from "./context.ts";
import type { RunEvent } from "./events.ts";
import { isLoopback } from "./plan/endpoints.ts";
import type { Plan } from "./plan/plan.ts";
import { brokerFor } from "./run_broker.ts";

/** `url_fetch` for one agent. The keys stay in our process; the agent gets a token that is good for this run alone. */
export interface BrokeredTools {
  /** The server to pass on, if an agent with these MCP capabilities can reach it. */
  serversFor(capabilities: { http?: unknown }): McpServerConfig[];
  close(): Promise<void>;
}

export async function serveBrokeredTools(
  plan: Plan,
  context: Context,
  policy: Policy,
  emit: (event: RunEvent) => void,
): Promise<BrokeredTools> {
  const { authProfiles: grant, remote, asked, skills } = plan;
  const broker = brokerFor(plan, context, emit);
  const downloads = { policy: () => policy, resolve: (path: string) => resolve(policy.cwd, path) };
  const tool = urlFetchTool(broker, downloads);
  const { name, url, headers, close } = await serveOnLoopback([tool], broker);
  return {
    close,
    serversFor({ http }): McpServerConfig[] {
      const isAway = remote && !isLoopback(remote.url);
      if (http && !isAway) return [{ name, type: "http", url, headers, args: [], env: {} }];
      const obstacle = isAway
        ? "runs on another machine"
        : "takes no MCP server over HTTP; it can run mistermorph fetch";
      const message = `Cannot give the agent url_fetch for ${grant.join(", ")}: it ${obstacle}`;
      // One installed skill that declares a profile must not stop every task of such an agent.
      const isNeeded = asked.authProfile?.length || skills.named.some((skill) => skill.auth_profiles.length > 0);
      if (isAway && isNeeded) throw new Failure("mcp_unsupported", message);
      emit({ type: "notice", message });
      return [];
    },
  };
}
