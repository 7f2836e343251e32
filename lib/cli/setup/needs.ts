// What each command needs from Deno, given its flags and the config.
import { isIP } from "node:net";
import { tmpdir } from "node:os";
import { dirname } from "node:path";
import { offeredAgents } from "../../loop/acp_spawn.ts";
import { Toolbox } from "../../loop/toolbox.ts";
import { resolveUserPath } from "../../base/paths.ts";
import { findId } from "../../broker/grants.ts";
import type { AgentConfig } from "../../config/agent_schema.ts";
import type { Config } from "../../config/schema.ts";
import { agentAvailability } from "../../task/availability.ts";
import { agentNeeds } from "../../task/needs.ts";
import { planAgent } from "../../task/plan.ts";
import type { AgentRequest, DelegateContext } from "../../task/request.ts";
import { sessionsFolder } from "../../task/saved_sessions.ts";
import { EVERY_HOST, hostOf, mergeNeeds, type Needs } from "../../runtime/permissions.ts";
import { sandboxNeeds } from "../../guard/needs.ts";
import { searchedFolders } from "../../sandbox/process.ts";
import { discoverSkills, type SkillLibrary, skillsFolder } from "../../skills/load.ts";
import { readLock } from "../../skills/store/lock_file.ts";
import { parseSource, type Source } from "../../skills/sources/source.ts";
import type { TaskFlags } from "../acp/flags.ts";
import { requestOf } from "../acp/request.ts";
import { checkTasks } from "../batch/check.ts";
import type { BatchFlags } from "../batch/commands.ts";
import { readTaskFile } from "../batch/task_file.ts";
import type { ParentFlags } from "../run/commands.ts";
import { rightsOf } from "../run/rights.ts";
import { awayFromHome } from "./checks.ts";

/** The flags of any command, as far as they matter here. */
export type Flags = TaskFlags & Partial<BatchFlags> & ParentFlags & {
  task?: string;
  dest?: string;
  data?: string;
  output?: string;
};

type Reckoner = (config: Config, args: string[], flags: Flags) => Needs | Promise<Needs>;

const RECKONERS: Record<string, Reckoner> = {
  "acp spawn": ofOneAgent,
  "acp chat": ofOneAgent,
  "acp batch": ofBatch,
  "acp agents": (config) => ({ read: [...searchedFolders(), ...paths(config.acp.agents.map(programPathOf))] }),
  "acp sessions": (config) => ({ write: [sessionsFolder(config)], run: true }),
  "run": async (...invocation) => mergeNeeds(await ofParent(...invocation), { net: [EVERY_HOST] }),
  "mcp": ofParent,
  "tools": ofSkills,
  "fetch": ofFetch,
  "doctor": ofEveryAgent,
  "skills list": ofSkills,
  "skills show": ofSkills,
  "skills lint": async (config, args, flags) => mergeNeeds(await ofSkills(config, args, flags), { read: paths(args) }),
  "skills verify": (config, _, flags) => ({ read: [destinationOf(config, flags)] }),
  "skills new": (config, _, flags) => ({ write: [destinationOf(config, flags)] }),
  "skills remove": (config, _, flags) => ofSources([], destinationOf(config, flags)),
  "skills install": (config, [source], flags) =>
    mergeNeeds(ofSources([parseSource(source)], destinationOf(config, flags)), { read: paths(source) }),
  "skills update": ofLockedSources,
  "skills sync": ofLockedSources,
};

/** `words` name the command, as in `["acp", "spawn"]`. */
export async function needsOf(words: string[], config: Config, args: string[], flags: Flags): Promise<Required<Needs>> {
  const own = await RECKONERS[words.slice(0, 2).join(" ")]?.(config, args, flags);
  return mergeNeeds({ read: [config.file] }, namedIn(flags), own ?? {});
}

function paths(...spelled: (string | string[] | false | undefined)[]): string[] {
  return spelled.flat().flatMap((path) => path ? [resolveUserPath(path)] : []);
}

function programPathOf({ command }: AgentConfig): string {
  return command?.includes("/") ? command : "";
}

function namedIn(flags: Flags): Needs {
  const { cwd, workspace, readRoot, writeRoot, skillsDir, mcpConfig, outputSchema, events } = flags;
  const schemaFile = !outputSchema?.trimStart().startsWith("{") && outputSchema;
  return { read: paths(cwd, workspace, readRoot, writeRoot, skillsDir, mcpConfig, schemaFile), write: paths(events) };
}

async function ofAgent(context: DelegateContext, request: AgentRequest, task = "", worktree = false): Promise<Needs> {
  return agentNeeds(await planAgent(request, task, context), { worktree });
}

async function ofOneAgent(config: Config, [task]: string[], flags: Flags): Promise<Needs> {
  const request = requestOf({ ...flags, agent: flags.agent! });
  const library = await libraryOf(config, flags);
  return mergeNeeds(ofLibrary(library), await ofAgent({ config, library }, request, task, flags.worktree));
}

async function ofEveryAgent(config: Config, _: string[], flags: Flags): Promise<Needs> {
  const usable = agentAvailability(config)
    .filter(({ source, status, can_start }) => source === "config" ? can_start : status === "installed");
  const names = [flags.agent ?? usable.map(({ name }) => name)].flat();
  const library = await libraryOf(config, flags);
  const agents = await Promise.all(
    names.map((agent) => awayFromHome(config, agent, (cwd) => ofAgent({ config, library }, { agent, cwd }))),
  );
  return mergeNeeds({ read: searchedFolders(), run: true }, ofLibrary(library), ...agents);
}

async function ofBatch(config: Config, [file]: string[], flags: Flags): Promise<Needs> {
  const tasks = await checkTasks(await readTaskFile(file!), flags as BatchFlags, config, []);
  // The results' lock lies beside them, and every batch saves the work in copies that a killed one left.
  const write = [...paths(flags.out).map(dirname), config.file_state_dir];
  const all = [{ read: paths(file), write }, await ofSkills(config, [], flags)];
  for (const { request, library, worktree, events } of tasks) {
    all.push(await ofAgent({ config, library }, request, request.task, worktree), {
      read: library.roots,
      write: paths(events),
    });
  }
  return mergeNeeds(...all);
}

async function ofParent(config: Config, [task]: string[], flags: Flags): Promise<Needs> {
  const rights = { ...rightsOf(flags, config, { mayLackWorkspace: true }), task: task ?? flags.task };
  const toolbox = await Toolbox.open(config, rights, { emit: () => {} });
  const { acp_spawn, url_fetch } = config.tools;
  const { library } = toolbox;
  const agents = (acp_spawn.enabled ? offeredAgents(config) : []).map(({ name, cwd }) => {
    const moved = rights.movesAgents ? resolveUserPath(cwd, rights.workspace) : undefined;
    return ofAgent({ config, library }, { agent: name, cwd: moved, readOnly: rights.readOnly });
  });
  return mergeNeeds(
    ofLibrary(library),
    sandboxNeeds(toolbox.sandboxRequest),
    { net: url_fetch.enabled ? [EVERY_HOST] : [], write: agents.length ? [sessionsFolder(config)] : [] },
    ...await Promise.all(agents),
  );
}

function ofFetch(config: Config, [url]: string[], flags: Flags): Needs {
  const id = findId(Object.keys(config.auth_profiles), String(flags.authProfile ?? ""));
  const { follow_redirects, allow_proxy } = id ? config.auth_profiles[id]!.allow : config.guard.network.url_fetch;
  // We connect to the address that a name resolves to, and Deno checks that address.
  const isAddress = isIP(URL.parse(url!)?.hostname.replace(/^\[|\]$/g, "") ?? "") > 0;
  return {
    read: paths(flags.data?.startsWith("@") && flags.data.slice(1)),
    write: paths(flags.output).map(dirname),
    net: follow_redirects || allow_proxy || !isAddress ? [EVERY_HOST] : [hostOf(url!)],
  };
}

async function ofSkills(config: Config, _: string[], flags: Flags): Promise<Needs> {
  return ofLibrary(await libraryOf(config, flags));
}

function libraryOf(config: Config, { skillsDir, skillsEnabled }: Flags): Promise<SkillLibrary> {
  return discoverSkills(config, skillsDir, skillsEnabled);
}

function ofLibrary({ roots, found }: SkillLibrary): Needs {
  return { read: [...roots, ...[...found.values()].flatMap(({ folder, fileTarget }) => paths(folder, fileTarget))] };
}

function destinationOf(config: Config, { dest }: Flags): string {
  return dest === undefined ? skillsFolder(config) : resolveUserPath(dest);
}

function ofLockedSources(config: Config, _: string[], flags: Flags): Needs {
  const destination = destinationOf(config, flags);
  return ofSources([...readLock(destination).values()].map(({ source }) => source), destination);
}

/** A lock's holder is looked for with a signal, which takes `run`. */
function ofSources(sources: Source[], destination: string): Needs {
  const ofSource = ({ type, location }: Source): Needs => ({
    read: type === "local" ? [location] : type === "git" ? searchedFolders() : [],
    write: type === "git" ? [tmpdir()] : [],
    net: type === "url" ? [EVERY_HOST] : [],
  });
  return mergeNeeds({ write: [destination], run: true }, ...sources.map(ofSource));
}
