import { serveOnLoopback } from "../mcp/loopback.ts";
import { Failure } from "../base/errors.ts";
import type { McpServerConfig } from "../config/agent_schema.ts";
import type { Policy } from "../sandbox/policy.ts";
import { urlFetchTool } from "../tools/url_fetch.ts";
import type { Context } from "./context.ts";
import type { RunEvent } from "./events.ts";
import { isLoopback } from "./plan/endpoints.ts";
import type { Plan } from "./plan/plan.ts";

/** `url_fetch` for one agent. The keys stay in our process; the agent gets a token that is good for this run alone. */
export interface BrokeredTools {
  /** The server to pass on, if an agent with these MCP capabilities can reach it. */
  serversFor(capabilities: { http?: unknown }): McpServerConfig[];
  close(): Promise<void>;
}

export async function serveBrokeredTools(
  plan: Plan,
  { config, secrets: { redactor } }: Context,
  policy: Policy,
  emit: (event: RunEvent) => void,
): Promise<BrokeredTools> {
  const { authProfiles: grant, remote, asked, skills } = plan;
  const tool = urlFetchTool({
    config,
    grant,
    redactor,
    policy,
    onEvent(event): void {
      emit(event);
      if (event.error_code === "denied") {
        emit({ type: "denied", action: "fetch", target: event.url, reason: event.error ?? "" });
      }
    },
  });
  const { name, url, headers, close } = await serveOnLoopback([tool], { redactor });
  return {
    close,
    serversFor({ http }): McpServerConfig[] {
      const obstacle = remote && !isLoopback(remote.url)
        ? "runs on another machine"
        : http
        ? ""
        : "takes no MCP server over HTTP";
      if (!obstacle) return [{ name, type: "http", url, headers, args: [], env: {} }];
      const message = `Cannot give the agent url_fetch for ${grant.join(", ")}: it ${obstacle}`;
      // One installed skill that declares a profile must not stop every task of such an agent.
      const isNeeded = asked.authProfile?.length || skills.named.some((skill) => skill.auth_profiles.length > 0);
      if (isNeeded) throw new Failure("mcp_unsupported", message);
      emit({ type: "notice", message });
      return [];
    },
  };
}
