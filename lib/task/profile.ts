import type { Preset } from "../agents/preset.ts";
import { presetNamed, presetOfCommand, PRESETS } from "../agents/presets.ts";
import type { Remote } from "../acp/remote_link.ts";
import { quote, UsageError } from "../base/errors.ts";
import { isInside, realPath, resolveUserPath } from "../base/paths.ts";
import { suggest } from "../base/spelling.ts";
import { type AgentConfig, agentSchema, type McpServerConfig } from "../config/agent_schema.ts";
import type { PermissionMode, SandboxChoice } from "../config/choices.ts";
import type { Config } from "../config/schema.ts";
import { findCommand } from "../sandbox/process.ts";
import { checkedMcpServers, checkedRemote } from "./endpoints.ts";
import type { AgentRequest } from "./request.ts";
import { existingFolder, resolveRoots, type SpelledRoot } from "./roots.ts";

/** An agent as one run sees it: its config entry, preset and the run's flags, merged. Paths are real and absolute. */
export interface AgentProfile {
  name: string;
  preset?: Preset;
  /** A name on PATH, an absolute path, or `npx` (also when a preset's own command is not installed). */
  command: string;
  args: string[];
  /** Set for an agent that runs elsewhere. `command` is then empty. */
  remote?: Remote;
  env: Record<string, string>;
  inheritEnv: string[];
  cwd: string;
  readRoots: string[];
  writeRoots: string[];
  statePaths: string[];
  denyPaths: string[];
  sandbox: SandboxChoice;
  permissions: PermissionMode;
  sessionOptions: Record<string, unknown>;
  mcpServers: McpServerConfig[];
  timeoutMs: number;
  idleTimeoutMs: number;
}

/** The config's profiles, then each preset that none of them shadows. Names ignore case, and the first wins. */
export function agentNames(config: Config): string[] {
  const names = [...config.acp.agents, ...PRESETS].map(({ name }) => name);
  const folded = names.map((name) => name.toLowerCase());
  return names.filter((_, index) => folded.indexOf(folded[index]!) === index);
}

export function configuredAgent(config: Config, name: string): AgentConfig | undefined {
  return config.acp.agents.find((agent) => agent.name.toLowerCase() === name.trim().toLowerCase());
}

/** Throws a `UsageError` for whatever is wrong with the profile or the request. Starts nothing. */
export function resolveProfile(config: Config, request: AgentRequest): AgentProfile {
  const entry = entryFor(config, request.agent);
  const launch = launchOf(entry);
  const base = existingFolder(request.cwd ?? (entry.cwd || "."), "cwd");
  const roots = rootsOf(entry, request, base);
  const permissions = request.permissions ?? entry.permissions;
  const inBase = (paths: string[]): string[] => paths.map((path) => realPath(resolveUserPath(path, base)));
  return {
    name: entry.name,
    ...launch,
    env: { ...permissions !== "auto" && launch.preset?.dialect?.asking?.env, ...entry.env },
    inheritEnv: [...entry.inherit_env],
    cwd: request.subdirectory ? subdirectoryOf(request.subdirectory, base, roots) : base,
    ...roots,
    statePaths: inBase(entry.state_paths),
    denyPaths: inBase(entry.deny_paths),
    sandbox: request.sandbox ?? entry.sandbox ?? config.sandbox,
    permissions,
    // Copied whole, so that an unset variable fails now and not halfway through the handshake.
    sessionOptions: structuredClone({ ...entry.session_options, ...flagOptions(request) }),
    mcpServers: checkedMcpServers([...entry.mcp_servers, ...request.mcpServers ?? []]),
    timeoutMs: request.timeoutMs ?? entry.timeout ?? config.timeout,
    idleTimeoutMs: request.idleTimeoutMs ?? entry.idle_timeout ?? 0,
  };
}

/** The session options that the request itself sets. */
export function flagOptions({ options, model }: AgentRequest): Record<string, unknown> {
  return { ...options, ...model !== undefined && { model } };
}

export function entryFor(config: Config, name: string): AgentConfig {
  const entry = configuredAgent(config, name) ?? (presetNamed(name) && agentSchema.parse({ name: name.toLowerCase() }));
  if (!entry) throw new UsageError(`Unknown agent ${quote(name)}: ${suggest(name, agentNames(config))}`);
  if (!entry.enable) throw new UsageError(`Cannot use agent ${quote(name)}: its profile has enable: false`);
  return entry;
}

/** How the profile's agent is reached. */
export function launchOf(entry: AgentConfig): Pick<AgentProfile, "preset" | "command" | "args" | "remote"> {
  const { name, command, url } = entry;
  const invalid = (problem: string): UsageError => new UsageError(`Invalid profile ${quote(name)}: ${problem}`);
  const named = entry.preset === undefined ? undefined : presetNamed(entry.preset);
  if (entry.preset !== undefined && !named) {
    throw invalid(`unknown preset ${quote(entry.preset)}; ${suggest(entry.preset, PRESETS.map(({ name }) => name))}`);
  }
  if (url !== undefined) {
    if (command !== undefined) throw invalid("it has both command and url; keep one");
    return { preset: named, command: "", args: [], remote: checkedRemote(url, entry.headers) };
  }
  // As in the Go program, arguments are trimmed and blank ones dropped.
  const args = entry.args?.map((arg) => arg.trim()).filter(Boolean);
  if (command !== undefined) {
    const located = command.includes("/") ? resolveUserPath(command) : command;
    return { preset: named ?? presetOfCommand(command, args ?? []), command: located, args: args ?? [] };
  }
  const preset = named ?? presetNamed(name);
  if (!preset) throw invalid("it needs a command, a preset or a url");
  const { npm } = preset;
  if (!npm || findCommand(preset.command)) return { preset, command: preset.command, args: args ?? preset.args };
  return { preset, command: "npx", args: ["-y", `${npm.name}@${npm.version}`, ...args ?? preset.args] };
}

type Roots = Pick<AgentProfile, "readRoots" | "writeRoots">;

function rootsOf(entry: AgentConfig, { readOnly, readRoots = [], writeRoots }: AgentRequest, base: string): Roots {
  if (readOnly && writeRoots?.length) throw new UsageError("Cannot use --read-only together with --write-root");
  const ofProfile = (paths: string[]): SpelledRoot[] => paths.map((path) => ({ path, from: base }));
  const ofFlags = (paths: string[]): SpelledRoot[] => paths.map((path) => ({ path }));
  const writable = writeRoots ? ofFlags(writeRoots) : ofProfile(entry.write_roots ?? ["."]);
  const readable = [...ofProfile(entry.read_roots?.length ? entry.read_roots : ["."]), ...ofFlags(readRoots)];
  return readOnly ? resolveRoots([...readable, ...writable], []) : resolveRoots(readable, writable);
}

function subdirectoryOf(path: string, base: string, { readRoots, writeRoots }: Roots): string {
  const real = realPath(resolveUserPath(path, base));
  if (real !== base && ![...readRoots, ...writeRoots].some((root) => isInside(real, root))) {
    throw new UsageError(`Cannot use cwd ${quote(path)}: it is outside the agent's roots`);
  }
  return existingFolder(real, "cwd");
}
