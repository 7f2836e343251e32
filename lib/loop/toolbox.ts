// The tools of one run, which hold the rights that were planned for it.
import type { AskPermission } from "../acp/permissions.ts";
import { quote, unlessRefused } from "../base/errors.ts";
import type { Context } from "../task/context.ts";
import { offeredAgents, type ToolsPlan } from "../task/plan/tools.ts";
import { ownPathsOf } from "../config/own_paths.ts";
import { brokerFor, withFetch } from "../task/run_broker.ts";
import { sandboxRequestOf } from "../task/sandbox_request.ts";
import type { WarmAgents } from "../task/warm_agents.ts";
import { bashTool } from "../tools/bash.ts";
import { readFileTool } from "../tools/read_file.ts";
import { skillTools } from "../tools/skills.ts";
import type { Tool } from "../tools/tool.ts";
import { urlFetchTool } from "../tools/url_fetch.ts";
import { workspaceAt } from "../tools/workspace.ts";
import { writeFileTool } from "../tools/write_file.ts";
import { acpSpawnTool } from "./acp_spawn.ts";
import type { EmitLoopEvent } from "./events.ts";

export interface Toolbox {
  /** The enabled tools of the parent loop, except `spawn`, which is made of them. */
  forLoop(): Tool[];
  /** For an MCP host, which has a shell and file tools of its own. */
  forHost(): Tool[];
  /** Ends every agent and command. Resolves to the sandbox's backend, which is empty if no command ran. */
  close(): Promise<string>;
}

/** Starts nothing. */
export function toolboxFor(plan: ToolsPlan, context: Context, emit: EmitLoopEvent, ask?: AskPermission): Toolbox {
  const { config, secrets: { redactor } } = context;
  const { read_file, write_file, bash, url_fetch } = config.tools;
  const request = () => withFetch(sandboxRequestOf(plan, context), brokerFor(plan, context, emit));
  const workspace = workspaceAt(plan.cwd, ownPathsOf(config), request);
  const broker = { config, grant: plan.authProfiles, redactor, onEvent: emit };
  const profiles = offeredAgents(config);
  let agents: Promise<WarmAgents> | undefined;
  const loadAgents = (): Promise<WarmAgents> =>
    agents ??= import("../task/warm_agents.ts").then((warm) => new warm.WarmAgents(context, ask));
  const shared = [
    url_fetch.enabled && urlFetchTool(broker, plan.workspace ? workspace : undefined),
    profiles.length > 0 && acpSpawnTool(profiles, plan, loadAgents, emit),
  ].filter((tool) => tool !== false);
  return {
    forLoop: () =>
      [
        read_file.enabled && readFileTool(workspace, redactor, read_file),
        write_file.enabled && plan.writeRoots.length > 0 && writeFileTool(workspace, redactor, write_file),
        bash.enabled && !!plan.workspace && bashTool(workspace, redactor, config, ask),
        ...shared,
      ].filter((tool) => tool !== false),
    forHost: () => [
      ...shared,
      ...plan.library.enabled ? skillTools(plan.library, plan.skills.skills, workspace, redactor, read_file) : [],
    ],
    async close() {
      const [{ backend, undone }, ofAgents = []] = await Promise.all([workspace.close(), (await agents)?.close()]);
      for (const denial of [...undone, ...ofAgents]) emit({ type: "denied", ...redactor.json(denial) });
      return backend;
    },
  };
}

/** What the user should know before the run, already redacted. */
export function noticesFor({ skills }: ToolsPlan, { config, secrets }: Context): string[] {
  const { tools, mcp, guard, file } = config;
  return secrets.redactor.json([
    ...skills.warnings.map(({ path, message }) => `${path}: ${message}`),
    tools.acp_spawn.enabled && offeredAgents(config).length === 0 &&
    `acp_spawn needs a profile under acp.agents in ${quote(file)}`,
    unlessRefused(() => mcp.servers?.length) &&
    "mcp.servers is not used; give a server to an agent under acp.agents[].mcp_servers",
    guard.enabled && guard.redaction?.enabled && guard.redaction.patterns.length === 0 &&
    "guard.redaction lists no patterns, and none is built in, so only the config's own secrets are redacted. " +
      "Add patterns, or remove the section",
  ].filter((notice) => typeof notice === "string"));
}
