// The rights of one run, fixed when it starts, and the tools that hold them.
import { homedir } from "node:os";
import type { AskPermission } from "../acp/permissions.ts";
import { quote, UsageError } from "../base/errors.ts";
import { isInside, realPath } from "../base/paths.ts";
import { type Grant, grantProfiles } from "../broker/grants.ts";
import type { Redactor } from "../broker/redactor.ts";
import { type Secrets, secretsOf, withPatterns } from "../broker/secrets.ts";
import type { SandboxChoice } from "../config/choices.ts";
import type { Config } from "../config/schema.ts";
import { existingFolder } from "../task/roots.ts";
import type { WarmAgents } from "../task/warm_agents.ts";
import type { SandboxRequest } from "../sandbox/sandbox.ts";
import { discoverSkills, type LoadedSkills, selectSkills, type SkillLibrary } from "../skills/load.ts";
import { bashTool } from "../tools/bash.ts";
import { readFileTool } from "../tools/read_file.ts";
import { skillTools } from "../tools/skills.ts";
import type { Tool } from "../tools/tool.ts";
import { urlFetchTool } from "../tools/url_fetch.ts";
import { Workspace } from "../tools/workspace.ts";
import { writeFileTool } from "../tools/write_file.ts";
import { acpSpawnTool, offeredAgents } from "./acp_spawn.ts";
import { commandApproval } from "./approvals.ts";
import type { EmitLoopEvent } from "./events.ts";

/** What the user asks for. Nothing here is ever a model's to set. */
export interface Rights {
  /** The real path of the folder that the tools work in, if there is one. */
  workspace?: string;
  /** Whether the user chose it, so that a profile's relative `cwd` starts there too. */
  movesAgents?: boolean;
  readOnly?: boolean;
  sandbox?: SandboxChoice;
  /** Searched for `$skill`. */
  task?: string;
  skills?: string[];
  skillsDirs?: string[];
  skillsEnabled?: boolean;
  authProfiles?: string[];
}

export interface ToolboxOptions {
  emit: EmitLoopEvent;
  ask?: AskPermission;
  /** The parent model's keys, as values or `${VAR}`. */
  modelKeys?: string[];
}

/** The real path of a workspace, or `undefined` for one that takes in HOME and was not spelled as an absolute path. */
export function workspaceAt(path: string): string | undefined {
  const real = existingFolder(path, "workspace");
  return path.startsWith("/") || !isInside(realPath(homedir()), real) ? real : undefined;
}

export class Toolbox {
  readonly library: SkillLibrary;
  readonly skills: LoadedSkills;
  readonly redactor: Redactor;
  readonly #config: Config;
  readonly #rights: Rights;
  readonly #options: ToolboxOptions;
  readonly #secrets: Secrets;
  readonly #grant: Grant;
  readonly #workspace: Workspace;
  #agents?: Promise<WarmAgents>;

  /** Starts nothing. Throws a `UsageError` for a bad request, or a `Failure` for a profile that is not allowed. */
  static async open(config: Config, rights: Rights, options: ToolboxOptions): Promise<Toolbox> {
    const library = await discoverSkills(config, rights.skillsDirs, rights.skillsEnabled);
    const secrets = secretsOf(config, options.modelKeys);
    const redactor = await withPatterns(secrets.redactor, config);
    return new Toolbox(config, rights, options, library, { ...secrets, redactor });
  }

  private constructor(
    config: Config,
    rights: Rights,
    options: ToolboxOptions,
    library: SkillLibrary,
    secrets: Secrets,
  ) {
    const { workspace, readOnly, authProfiles: requested = [] } = rights;
    if (requested.length && !config.tools.url_fetch.enabled) {
      throw new UsageError("Cannot use --auth-profile: tools.url_fetch.enabled is false in the config");
    }
    [this.#config, this.#rights, this.#options, this.library] = [config, rights, options, library];
    this.skills = selectSkills(library, { task: rights.task, named: rights.skills });
    this.#grant = grantProfiles(config, { requested, declared: this.skills.skills.flatMap((s) => s.auth_profiles) });
    this.#secrets = secrets;
    this.redactor = this.#secrets.redactor;
    const roots = workspace ? [workspace] : [];
    this.#workspace = new Workspace({
      config,
      backend: rights.sandbox ?? config.sandbox,
      cwd: workspace ?? "/",
      readRoots: [...roots, ...this.skills.readPaths],
      writeRoots: readOnly ? [] : roots,
      protectedPaths: this.skills.roots,
      isSecret: this.#secrets.isSecretFor(),
    });
  }

  /** What the user should know before the run, already redacted. */
  get notices(): string[] {
    const { tools, mcp, guard, file } = this.#config;
    return this.redactor.json([
      ...this.skills.warnings.map(({ path, message }) => `${path}: ${message}`),
      tools.acp_spawn.enabled && !this.#offersAgents && `acp_spawn needs a profile under acp.agents in ${quote(file)}`,
      mcp?.servers?.length && "mcp.servers is not used; give a server to an agent under acp.agents[].mcp_servers",
      guard.enabled && guard.redaction?.enabled && guard.redaction.patterns.length === 0 &&
      "guard.redaction lists no patterns, and none is built in, so only the config's own secrets are redacted. " +
        "Add patterns, or remove the section",
    ].filter((notice) => typeof notice === "string"));
  }

  get sandboxRequest(): SandboxRequest {
    return this.#workspace.wholeRequest;
  }

  /** The enabled tools of the parent loop, except `spawn`, which is made of them. */
  forLoop(): Tool[] {
    const { read_file, write_file, bash } = this.#config.tools;
    const { workspace: folder, readOnly } = this.#rights;
    const [workspace, redactor] = [this.#workspace, this.redactor];
    const limits = { timeoutMs: bash.timeout, maxOutputBytes: bash.max_output_bytes };
    const approve = commandApproval(this.#config, this.#options.ask);
    return [
      ...read_file.enabled ? [readFileTool(workspace, { redactor, maxBytes: read_file.max_bytes })] : [],
      ...write_file.enabled && folder && !readOnly
        ? [writeFileTool(workspace, { redactor, maxBytes: write_file.max_bytes })]
        : [],
      ...bash.enabled && folder ? [bashTool(workspace, { redactor, approve, ...limits })] : [],
      ...this.#shared(),
    ];
  }

  /** For an MCP host, which has a shell and file tools of its own. */
  forHost(): Tool[] {
    const reading = { redactor: this.redactor, maxBytes: this.#config.tools.read_file.max_bytes };
    const { skills } = this.skills;
    return [
      ...this.#shared(),
      ...this.library.enabled ? skillTools(this.library, skills, this.#workspace, reading) : [],
    ];
  }

  /** Ends every agent and command. Resolves to the sandbox's backend, which is empty if no command ran. */
  async close(): Promise<string> {
    const [{ backend, undone }] = await Promise.all([this.#workspace.close(), (await this.#agents)?.close()]);
    for (const denial of undone) this.#options.emit({ type: "denied", ...this.redactor.json(denial) });
    return backend;
  }

  get #offersAgents(): boolean {
    return this.#config.tools.acp_spawn.enabled && offeredAgents(this.#config).length > 0;
  }

  #shared(): Tool[] {
    return [
      ...this.#config.tools.url_fetch.enabled ? [this.#urlFetch()] : [],
      ...this.#offersAgents ? [this.#acpSpawn()] : [],
    ];
  }

  #urlFetch(): Tool {
    const workspace = this.#rights.workspace ? this.#workspace : undefined;
    return urlFetchTool({
      config: this.#config,
      grant: this.#grant,
      redactor: this.redactor,
      onEvent: this.#options.emit,
      resolvePath: (path) => this.#workspace.resolve(path),
      // Only a download pays for the survey of the workspace.
      get policy() {
        return workspace?.policy;
      },
    });
  }

  #acpSpawn(): Tool {
    const { workspace, movesAgents, readOnly, sandbox } = this.#rights;
    const context = {
      config: this.#config,
      ask: this.#options.ask,
      // The warnings about skills have been shown once already.
      library: { ...this.library, warnings: [] },
      secrets: this.#secrets,
      parent: { skills: this.skills.skills, authProfiles: [...this.#grant] },
    };
    return acpSpawnTool({
      config: this.#config,
      agents: () => this.#agents ??= import("../task/warm_agents.ts").then((warm) => new warm.WarmAgents(context)),
      workspace: movesAgents ? workspace : undefined,
      overrides: { readOnly, sandbox },
      emit: this.#options.emit,
    });
  }
}
