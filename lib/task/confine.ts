// The sandbox of an agent that we start: its plan's rights, with what its preset needs to work there.
import { basename, dirname, isAbsolute, join } from "node:path";
import process from "node:process";
import type { Preset } from "../agents/preset.ts";
import { presetNamed } from "../agents/presets.ts";
import { Failure, quote } from "../base/errors.ts";
import { openSandbox } from "../guard/open.ts";
import { realPath, resolveUserPath } from "../base/paths.ts";
import { furnishState } from "../sandbox/agent_state.ts";
import { inheritedVariables } from "../sandbox/environment.ts";
import { locateCommand } from "../sandbox/installation.ts";
import { ancestorsOf, isInsideAny, statOf } from "../sandbox/links.ts";
import type { Program } from "../sandbox/process.ts";
import type { Sandbox, SandboxRequest } from "../sandbox/sandbox.ts";
import type { Context } from "./context.ts";
import type { Plan } from "./plan/plan.ts";
import { sandboxRequestOf } from "./sandbox_request.ts";

export interface ConfineOptions {
  /** Where the agent's own record of the conversation must outlive the run, for a saved session. */
  keepStateIn?: string;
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
export async function confineAgent(plan: Plan, context: Context, options: ConfineOptions): Promise<ConfinedAgent> {
  const program = await resolveProgram(plan, context, options);
  if (!locateCommand(program.command, plan.cwd, variablesOf(plan))) {
    const why = `command ${quote(program.command)} not found; install it, or give its path as the profile's command`;
    throw new Failure("start_failed", `Cannot start agent ${quote(plan.agent)}: ${why}`);
  }
  const request = agentRequestOf(plan, context, program, options.keepStateIn);
  const sandbox = await openSandbox(request, options.onNotice).catch((error) => {
    const distrusted = request.denyPaths!.filter((path) => !plan.denyPaths.includes(path));
    throw distrusted.some((path) => String(error).includes(quote(path))) ? cannotDistrust(plan, distrusted) : error;
  });
  const withoutOwnSandbox = presetNamed(plan.preset)?.withoutOwnSandbox;
  const needsOptions = withoutOwnSandbox && !await sandbox.allowsNesting();
  return { sandbox, program, sessionOptions: needsOptions ? withoutOwnSandbox : {} };
}

export function agentRequestOf(plan: Plan, context: Context, program: Program, keepStateIn?: string): SandboxRequest {
  const [request, preset] = [sandboxRequestOf(plan, context), presetNamed(plan.preset)];
  // Auth profiles come as an MCP server.
  const trust = plan.authProfiles.length || plan.mcpServers.length ? preset?.trust : undefined;
  const servers = plan.mcpServers.flatMap(({ command, args }) => command ? [{ command, args }] : []);
  // `state_paths` lie in the real home, which a private one would put out of the agent's sight.
  const usesRealHome = plan.statePaths.length > 0 && preset?.state?.some(({ variable }) => variable === "HOME");
  const state = usesRealHome || (plan.sandbox === "off" && !trust) ? undefined : preset?.state;
  return {
    ...request,
    denyPaths: [...request.denyPaths, ...trust ? checkoutSettings(plan, trust.loads) : []],
    programs: [program, ...servers],
    readPaths: readPathsOf(preset, variablesOf(plan)),
    env: { ...preset?.env, ...randomPasswords(preset), ...trust?.env, ...plan.env },
    tempVariables: preset?.tempVariables,
    furnish: state && ((folder) => {
      const home = keepStateIn ? realPath(keepStateIn) : join(folder, "state");
      return furnishState(state, { env: { ...process.env, ...plan.env }, home, overrides: trust?.settings });
    }),
  };
}

function variablesOf({ inheritEnv, env }: Plan): Record<string, string> {
  return { ...inheritedVariables(inheritEnv), ...env };
}

async function resolveProgram(plan: Plan, { config }: Context, options: ConfineOptions): Promise<Program> {
  const { command, args, env } = plan;
  if (basename(command) !== "npx") return { command, args };
  const { resolveNpx } = await import("../sandbox/npx.ts");
  const untrusted = [...plan.writeRoots, join(plan.cwd, "node_modules")];
  return resolveNpx(args, { ...options, cacheFolder: config.file_cache_dir, untrusted, env });
}

/** What the agent would load from the checkout once it trusts it, and so must not see. */
function checkoutSettings(plan: Plan, names: string[]): string[] {
  const roots = [...plan.readRoots, ...plan.writeRoots];
  const found = [plan.cwd, ...ancestorsOf(plan.cwd).filter((folder) => isInsideAny(folder, roots))]
    .flatMap((folder) => names.map((name) => join(folder, name))).filter(statOf).map(dirname).map(realPath);
  if (found.length && plan.sandbox === "off") throw cannotDistrust(plan, found);
  return found;
}

function cannotDistrust({ agent }: Plan, paths: string[]): Failure {
  const why = `it would then load the settings in ${quote(paths[0])}, and this sandbox cannot hide them`;
  const fix = "use bubblewrap, or move them away";
  return new Failure("sandbox_unavailable", `Cannot pass MCP servers to agent ${quote(agent)}: ${why}; ${fix}`);
}

function readPathsOf(preset: Preset | undefined, env: Record<string, string>): string[] {
  const named = preset?.pathVariables?.flatMap((name) => env[name] ?? []).filter(isAbsolute) ?? [];
  return [...named, ...preset?.reads?.map((path) => resolveUserPath(path)) ?? []];
}

function randomPasswords(preset: Preset | undefined): Record<string, string> {
  return Object.fromEntries(preset?.passwordVariables?.map((name) => [name, crypto.randomUUID()]) ?? []);
}
