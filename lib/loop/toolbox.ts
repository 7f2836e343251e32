// The tools of one run, which hold the rights that were planned for it.
import type { AskPermission } from "../acp/permissions.ts";
import { quote } from "../base/errors.ts";
import { ownPathsOf } from "../config/own_paths.ts";
import type { Context } from "../task/context.ts";
import { offeredAgents, type ToolsPlan } from "../task/plan/tools.ts";
import { sandboxRequestOf } from "../task/sandbox_request.ts";
import type { WarmAgents } from "../task/warm_agents.ts";
import { bashTool } from "../tools/bash.ts";
import { readFileTool } from "../tools/read_file.ts";
import { skillTools } from "../tools/skills.ts";
import type { Tool } from "../tools/tool.ts";
import { urlFetchTool } from "../tools/url_fetch.ts";
import { Workspace } from "../tools/workspace.ts";
import { writeFileTool } from "../tools/write_file.ts";
import { acpSpawnTool } from "./acp_spawn.ts";
import { commandApproval } from "./approvals.ts";
import type { EmitLoopEvent } from "./events.ts";

export interface ToolboxOptions {
  emit: EmitLoopEvent;
  ask?: AskPermission;
}

export class Toolbox {
  readonly #plan: ToolsPlan;
  readonly #context: Context;
  readonly #options: ToolboxOptions;
  readonly #workspace: Workspace;
  #agents?: Promise<WarmAgents>;

  /** Starts nothing. */
  constructor(plan: ToolsPlan, context: Context, options: ToolboxOptions) {
    [this.#plan, this.#context, this.#options] = [plan, context, options];
    this.#workspace = new Workspace(plan.cwd, ownPathsOf(context.config), () => sandboxRequestOf(plan, context));
  }

  /** What the user should know before the run, already redacted. */
  get notices(): string[] {
    const { config, secrets } = this.#context;
    const { tools, mcp, guard, file } = config;
    return secrets.redactor.json([
      ...this.#plan.skills.warnings.map(({ path, message }) => `${path}: ${message}`),
      tools.acp_spawn.enabled && offeredAgents(config).length === 0 &&
      `acp_spawn needs a profile under acp.agents in ${quote(file)}`,
      mcp?.servers?.length && "mcp.servers is not used; give a server to an agent under acp.agents[].mcp_servers",
      guard.enabled && guard.redaction?.enabled && guard.redaction.patterns.length === 0 &&
      "guard.redaction lists no patterns, and none is built in, so only the config's own secrets are redacted. " +
        "Add patterns, or remove the section",
    ].filter((notice) => typeof notice === "string"));
  }

  /** The enabled tools of the parent loop, except `spawn`, which is made of them. */
  forLoop(): Tool[] {
    const { config, secrets: { redactor } } = this.#context;
    const { read_file, write_file, bash } = config.tools;
    const workspace = this.#workspace;
    const limits = { timeoutMs: bash.timeout, maxOutputBytes: bash.max_output_bytes };
    const approve = commandApproval(config, this.#options.ask);
    return [
      ...read_file.enabled ? [readFileTool(workspace, { redactor, maxBytes: read_file.max_bytes })] : [],
      ...write_file.enabled && this.#plan.writeRoots.length
        ? [writeFileTool(workspace, { redactor, maxBytes: write_file.max_bytes })]
        : [],
      ...bash.enabled && this.#plan.workspace ? [bashTool(workspace, { redactor, approve, ...limits })] : [],
      ...this.#shared(),
    ];
  }

  /** For an MCP host, which has a shell and file tools of its own. */
  forHost(): Tool[] {
    const { config, secrets: { redactor } } = this.#context;
    const { library, skills: { skills } } = this.#plan;
    const reading = { redactor, maxBytes: config.tools.read_file.max_bytes };
    return [...this.#shared(), ...library.enabled ? skillTools(library, skills, this.#workspace, reading) : []];
  }

  /** Ends every agent and command. Resolves to the sandbox's backend, which is empty if no command ran. */
  async close(): Promise<string> {
    const [{ backend, undone }] = await Promise.all([this.#workspace.close(), (await this.#agents)?.close()]);
    for (const denial of undone) this.#options.emit({ type: "denied", ...this.#context.secrets.redactor.json(denial) });
    return backend;
  }

  #shared(): Tool[] {
    const [context, { emit, ask }] = [this.#context, this.#options];
    const profiles = offeredAgents(context.config);
    const agents = (): Promise<WarmAgents> =>
      this.#agents ??= import("../task/warm_agents.ts").then((warm) => new warm.WarmAgents(context, ask));
    return [
      ...context.config.tools.url_fetch.enabled ? [this.#urlFetch()] : [],
      ...profiles.length ? [acpSpawnTool({ profiles, tools: this.#plan, agents, emit })] : [],
    ];
  }

  #urlFetch(): Tool {
    const workspace = this.#plan.workspace ? this.#workspace : undefined;
    return urlFetchTool({
      config: this.#context.config,
      grant: this.#plan.authProfiles,
      redactor: this.#context.secrets.redactor,
      onEvent: this.#options.emit,
      resolvePath: (path) => this.#workspace.resolve(path),
      // Only a download pays for the survey of the workspace.
      get policy() {
        return workspace?.policy;
      },
    });
  }
}
