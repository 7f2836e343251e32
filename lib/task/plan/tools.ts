// The rights of a parent loop's own tools, which are also the most that it can hand on.
import { existsSync } from "node:fs";
import { basename, delimiter } from "node:path";
import process from "node:process";
import { forShell, quote, UsageError } from "../../base/errors.ts";
import { realPath, resolveUserPath } from "../../base/paths.ts";
import type { AgentConfig } from "../../config/agent_schema.ts";
import type { Config } from "../../config/schema.ts";
import { narrowedTo, type SkillLibrary } from "../../skills/load.ts";
import type { Context } from "../context.ts";
import type { Task } from "../schema.ts";
import type { Parent } from "./plan.ts";
import { existingFolder, pathsIn, takesInHome } from "./reach.ts";
import { type Rights, skillsAndKeys } from "./rights.ts";

/** What the user asks for. Nothing here is ever a model's to set. */
export interface ToolsRequest
  extends Pick<Task, "task" | "readOnly" | "sandbox" | "skill" | "skillsDir" | "authProfile"> {
  /** `false` for none. */
  workspace?: string | false;
  /** An MCP host has its own shell. Desktop ones start us in `/` or the home folder, which then means no workspace. */
  isForHost?: boolean;
}

export interface ToolsPlan extends Rights {
  asked: ToolsRequest;
  /** The real path of the folder that the tools work in, if there is one. */
  workspace?: string;
  /** Whether the user chose it, so that a profile's relative `cwd` starts there too. */
  movesAgents: boolean;
  library: SkillLibrary;
}

/** Starts nothing, and throws as `plan` does. */
export async function planTools(asked: ToolsRequest, context: Context): Promise<ToolsPlan> {
  const { config } = context;
  const { bash, read_file } = config.tools;
  const chosen = asked.workspace === false ? undefined : asked.workspace || config.workspace_dir;
  const workspace = asked.workspace === false ? undefined : workspaceAt(chosen || ".", !chosen && asked.isForHost);
  const [cwd, roots] = workspace ? [workspace, [workspace]] : ["/", []];
  const hasShell = !asked.isForHost && bash.enabled;
  const programs = hasShell ? bash.path_extra.map((path) => resolveUserPath(path, cwd)).filter(existsSync) : [];
  // As in the Go program, a bare name matches in any folder. What one tool may not see, none may.
  const { names = [], paths = [] } = Object.groupBy(
    [...read_file.deny_paths, ...bash.deny_paths],
    (entry) => entry === basename(entry) && entry !== "~" ? "names" : "paths",
  );
  const denied = paths.map((path) => resolveUserPath(path, cwd));
  const installed = await context.library(asked.skillsDir ?? []);
  // As in the Go program, `run --skill` replaces `skills.load`. For a host it adds, as it does for an agent.
  const library = asked.skill?.length && !asked.isForHost ? { ...installed, configured: [] } : installed;
  return {
    asked,
    workspace,
    movesAgents: Boolean(chosen),
    library,
    sandbox: asked.sandbox ?? config.sandbox,
    cwd,
    readRoots: [...roots, ...programs.map(realPath)],
    writeRoots: asked.readOnly ? [] : roots,
    statePaths: [],
    denyPaths: denied.map(realPath),
    denyNames: names,
    ...shellVariables(hasShell ? bash.injected_env_vars : [], programs),
    keyVariables: [],
    ...skillsAndKeys(asked, library, config),
    spelledPaths: [
      ...chosen ? [resolveUserPath(chosen)] : [],
      ...programs,
      ...denied,
      ...pathsIn({ skillsDir: asked.skillsDir }),
    ],
  };
}

/** The profiles that a model may start: those in the config, never a bare preset. Of two with one name the first wins. */
export function offeredAgents({ acp: { agents }, tools }: Config): AgentConfig[] {
  const names = tools.acp_spawn.enabled ? agents.map(({ name }) => name.toLowerCase()) : [];
  return names.flatMap((name, index) => names.indexOf(name) === index && agents[index]!.enable ? agents[index]! : []);
}

/** The loop as the parent of the tasks that its model gives to this profile. */
export function parentFor(profile: AgentConfig, tools: ToolsPlan): Parent {
  const { asked: { readOnly, sandbox }, workspace, movesAgents, library, skills, authProfiles } = tools;
  return {
    flags: { readOnly, sandbox, cwd: movesAgents ? resolveUserPath(profile.cwd || ".", workspace) : undefined },
    loop: { library: narrowedTo(skills.skills, library), authProfiles },
  };
}

function workspaceAt(path: string, isOptional = false): string | undefined {
  const real = existingFolder(path, "workspace");
  if (path.startsWith("/") || !takesInHome(real)) return real;
  if (isOptional) return undefined;
  throw new UsageError(
    `Refusing the workspace ${quote(path)}: it takes in your whole home folder. Start in a project folder, ` +
      `pass --no-workspace, or if you mean it, spell it out: --workspace ${forShell(resolveUserPath(path))}`,
  );
}

function shellVariables(
  variables: { name: string; value?: string }[],
  programs: string[],
): Pick<Rights, "env" | "inheritEnv"> {
  const env = Object.fromEntries(variables.flatMap(({ name, value }) => value === undefined ? [] : [[name, value]]));
  if (programs.length) env.PATH = [...programs, env.PATH ?? process.env.PATH].join(delimiter);
  return { env, inheritEnv: variables.filter(({ value }) => value === undefined).map(({ name }) => name) };
}
