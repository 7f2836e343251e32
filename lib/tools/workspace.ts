// The folder that the parent's tools work in, under the same policy and sandbox as a delegated agent.
import { existsSync, readdirSync, statSync } from "node:fs";
import { basename, delimiter, join } from "node:path";
import process from "node:process";
import { PRESETS } from "../agents/presets.ts";
import { hasCode } from "../base/errors.ts";
import { realPath, resolveUserPath } from "../base/paths.ts";
import { ownPathsOf } from "../config/own_paths.ts";
import type { Config } from "../config/schema.ts";
import { settingsOf } from "../sandbox/agent_state.ts";
import { policyFor } from "../guard/survey.ts";
import type { Policy } from "../sandbox/policy.ts";
import type { Denial, Sandbox, SandboxRequest } from "../sandbox/sandbox.ts";
import { isIgnoredFolder } from "../skills/skill.ts";

export type WorkspaceRequest = Omit<SandboxRequest, "own" | "denyPaths" | "env" | "inheritEnv"> & { config: Config };

export class Workspace {
  readonly #request: WorkspaceRequest;
  #whole?: SandboxRequest;
  #policy?: Policy;
  #opening?: Promise<Sandbox>;

  constructor(request: WorkspaceRequest) {
    this.#request = request;
  }

  /** Opened by the first command. No other tool may open it: closing it undoes changes to protected places. */
  sandbox(): Promise<Sandbox> {
    return this.#opening ??= this.#open();
  }

  /** In force from the start, since a delegated agent may be at work in the same folder. */
  get policy(): Policy {
    return this.#policy ??= { ...policyFor(this.wholeRequest), inForce: true };
  }

  /** The absolute path that a model means. Skills for the Go program start theirs with the name of a config key. */
  resolve(path: string): string {
    const { config, cwd } = this.#request;
    const [, alias, rest = ""] = /^(file_state_dir|file_cache_dir)\/(.*)$/s.exec(path) ?? [];
    return alias ? join(config[alias as "file_state_dir" | "file_cache_dir"], rest) : resolveUserPath(path, cwd);
  }

  /** Ends every process. `backend` is empty if no command ran. */
  async close(): Promise<{ backend: string; undone: Denial[] }> {
    const sandbox = await this.#opening?.catch(() => undefined);
    return { backend: sandbox?.backend ?? "", undone: await sandbox?.close() ?? [] };
  }

  async #open(): Promise<Sandbox> {
    const { openSandbox } = await import("../guard/open.ts");
    const sandbox = await openSandbox(this.wholeRequest);
    // It adds the commands' temporary folder.
    this.#policy = sandbox.policy;
    return sandbox;
  }

  get wholeRequest(): SandboxRequest {
    if (this.#whole) return this.#whole;
    const { config, cwd, readRoots, writeRoots } = this.#request;
    const { bash, read_file } = config.tools;
    const programs = bash.enabled ? bash.path_extra.map((path) => resolveUserPath(path, cwd)).filter(existsSync) : [];
    const agentStates = PRESETS.flatMap((preset) => preset.state ?? []);
    const roots = [...new Set([...readRoots, ...writeRoots])];
    return this.#whole = {
      ...this.#request,
      own: ownPathsOf(config),
      ...bash.enabled && environmentOf(config, programs),
      readRoots: [...readRoots, ...programs.map(realPath)],
      denyPaths: hiddenPaths([...read_file.deny_paths, ...bash.deny_paths], cwd, roots),
      protectedPaths: [...this.#request.protectedPaths ?? [], ...settingsOf(agentStates, process.env)],
    };
  }
}

function environmentOf({ tools }: Config, programs: string[]): Pick<SandboxRequest, "env" | "inheritEnv"> {
  const variables = tools.bash.injected_env_vars;
  const env = Object.fromEntries(variables.flatMap(({ name, value }) => value === undefined ? [] : [[name, value]]));
  if (programs.length) env.PATH = [...programs, env.PATH ?? process.env.PATH].join(delimiter);
  return { env, inheritEnv: variables.filter(({ value }) => value === undefined).map(({ name }) => name) };
}

/** As in the Go program, a bare name matches in any folder. What one tool may not see, none may. */
function hiddenPaths(entries: string[], cwd: string, roots: string[]): string[] {
  const names = new Set(entries.filter((entry) => entry === basename(entry) && entry !== "~"));
  const paths = entries.filter((entry) => !names.has(entry)).map((entry) => resolveUserPath(entry, cwd));
  const found = names.size
    ? roots.filter((root) => statSync(root).isDirectory()).flatMap((root) => find(root, names))
    : [];
  return [...new Set([...paths, ...found].map(realPath))];
}

function find(folder: string, names: Set<string>): string[] {
  try {
    return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
      if (names.has(entry.name)) return [join(folder, entry.name)];
      return entry.isDirectory() && !isIgnoredFolder(entry.name) ? find(join(folder, entry.name), names) : [];
    });
  } catch (error) {
    if (hasCode(error, "EACCES", "ENOENT")) return [];
    throw error;
  }
}
