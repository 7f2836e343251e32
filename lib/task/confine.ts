import { basename, dirname, isAbsolute, join } from "node:path";
import process from "node:process";
import type { Preset } from "../agents/preset.ts";
import { PRESETS } from "../agents/presets.ts";
import { Failure, quote } from "../base/errors.ts";
import { realPath, resolveUserPath } from "../base/paths.ts";
import { ownPathsOf } from "../config/own_paths.ts";
import type { Config } from "../config/schema.ts";
import { furnishState, settingsOf } from "../sandbox/agent_state.ts";
import { inheritedVariables } from "../sandbox/environment.ts";
import { locateCommand } from "../sandbox/installation.ts";
import { ancestorsOf, isInsideAny, statOf } from "../sandbox/links.ts";
import type { Program } from "../sandbox/process.ts";
import { openSandbox } from "../guard/open.ts";
import type { Sandbox, SandboxRequest } from "../sandbox/sandbox.ts";
import type { AgentProfile } from "./profile.ts";

export interface ConfineOptions extends Pick<SandboxRequest, "protectedPaths" | "isSecret"> {
  /** Readable beyond the profile's roots: the folders of the skills in the catalogue. */
  extraReadPaths?: string[];
  /** Where the agent's own record of the conversation must outlive the run, for a saved session. */
  keepStateIn?: string;
  /** Whether the session gets MCP servers beyond the profile's. An agent may take them only in a folder it trusts. */
  passesMcpServers?: boolean;
  signal?: AbortSignal;
  /** Told of slow steps, such as installing the agent. */
  onNotice?: (message: string) => void;
}

export interface ConfinedAgent {
  sandbox: Sandbox;
  /** What to start in the sandbox. */
  program: Program;
  /** Session options that the agent needs to work in this sandbox. Sent only where the agent offers them. */
  sessionOptions: Record<string, unknown>;
}

/** Opens the sandbox for an agent. Throws a `Failure`: `start_failed` or `sandbox_unavailable`. */
export async function confineAgent(
  profile: AgentProfile,
  config: Config,
  options: ConfineOptions = {},
): Promise<ConfinedAgent> {
  const program = await resolveProgram(profile, config, options);
  if (!locateCommand(program.command, profile.cwd, variablesOf(profile))) {
    const why = `command ${quote(program.command)} not found; install it, or give its path as the profile's command`;
    throw new Failure("start_failed", `Cannot start agent ${quote(profile.name)}: ${why}`);
  }
  const request = sandboxRequestFor(profile, program, config, options);
  const sandbox = await openSandbox(request).catch((error) => {
    const distrusted = request.denyPaths!.filter((path) => !profile.denyPaths.includes(path));
    throw distrusted.some((path) => String(error).includes(quote(path))) ? cannotDistrust(profile, distrusted) : error;
  });
  const withoutOwnSandbox = profile.preset?.withoutOwnSandbox;
  const needsOptions = withoutOwnSandbox && !await sandbox.allowsNesting();
  return { sandbox, program, sessionOptions: needsOptions ? withoutOwnSandbox : {} };
}

export function sandboxRequestFor(
  profile: AgentProfile,
  program: Program,
  config: Config,
  options: ConfineOptions,
): SandboxRequest {
  const { preset, cwd } = profile;
  const trust = options.passesMcpServers || profile.mcpServers.length ? preset?.trust : undefined;
  const servers = profile.mcpServers.flatMap(({ command, args }) => command ? [{ command, args }] : []);
  // `state_paths` lie in the real home, which a private one would put out of the agent's sight.
  const usesRealHome = profile.statePaths.length > 0 && preset?.state?.some(({ variable }) => variable === "HOME");
  const state = usesRealHome || (profile.sandbox === "off" && !trust) ? undefined : preset?.state;
  const everyState = [...new Set(PRESETS.flatMap((preset) => preset.state ?? []))];
  return {
    own: ownPathsOf(config),
    backend: profile.sandbox,
    cwd,
    readRoots: [...profile.readRoots, ...options.extraReadPaths ?? []],
    writeRoots: profile.writeRoots,
    statePaths: profile.statePaths,
    denyPaths: [...profile.denyPaths, ...trust ? checkoutSettings(profile, trust.loads) : []],
    protectedPaths: [...options.protectedPaths ?? [], ...settingsOf(everyState, { ...process.env, ...profile.env })],
    programs: [program, ...servers],
    readPaths: readPathsOf(preset, variablesOf(profile)),
    inheritEnv: inheritedNames(profile),
    env: { ...preset?.env, ...randomPasswords(preset), ...trust?.env, ...profile.env },
    tempVariables: preset?.tempVariables,
    isSecret: options.isSecret,
    furnish: state && ((folder) => {
      const home = options.keepStateIn ? realPath(options.keepStateIn) : join(folder, "state");
      return furnishState(state, { env: { ...process.env, ...profile.env }, home, overrides: trust?.settings });
    }),
  };
}

function inheritedNames({ preset, inheritEnv }: AgentProfile): string[] {
  return [...preset?.variables ?? [], ...inheritEnv];
}

function variablesOf(profile: AgentProfile): Record<string, string> {
  return { ...inheritedVariables(inheritedNames(profile)), ...profile.env };
}

async function resolveProgram(profile: AgentProfile, config: Config, options: ConfineOptions): Promise<Program> {
  const { command, args, env } = profile;
  if (basename(command) !== "npx") return { command, args };
  const { resolveNpx } = await import("../sandbox/npx.ts");
  const untrusted = [...profile.writeRoots, join(profile.cwd, "node_modules")];
  return resolveNpx(args, { ...options, cacheFolder: config.file_cache_dir, untrusted, env });
}

/** What the agent would load from the checkout once it trusts it, and so must not see. */
function checkoutSettings(profile: AgentProfile, names: string[]): string[] {
  const roots = [...profile.readRoots, ...profile.writeRoots];
  const found = [profile.cwd, ...ancestorsOf(profile.cwd).filter((folder) => isInsideAny(folder, roots))]
    .flatMap((folder) => names.map((name) => join(folder, name))).filter(statOf).map(dirname).map(realPath);
  if (found.length && profile.sandbox === "off") throw cannotDistrust(profile, found);
  return found;
}

function cannotDistrust({ name }: AgentProfile, paths: string[]): Failure {
  const why = `it would then load the settings in ${quote(paths[0])}, and this sandbox cannot hide them`;
  const fix = "use bubblewrap, or move them away";
  return new Failure("sandbox_unavailable", `Cannot pass MCP servers to agent ${quote(name)}: ${why}; ${fix}`);
}

function readPathsOf(preset: Preset | undefined, env: Record<string, string>): string[] {
  const named = preset?.pathVariables?.flatMap((name) => env[name] ?? []).filter(isAbsolute) ?? [];
  return [...named, ...preset?.reads?.map((path) => resolveUserPath(path)) ?? []];
}

function randomPasswords(preset: Preset | undefined): Record<string, string> {
  return Object.fromEntries(preset?.passwordVariables?.map((name) => [name, crypto.randomUUID()]) ?? []);
}
