// The sandbox of an agent that we start: its plan's rights, with what its preset needs to work there.
import { basename, isAbsolute, join, relative } from "node:path";
import process from "node:process";
import type { Preset } from "../agents/preset.ts";
import { presetNamed } from "../agents/presets.ts";
import { Failure, quote } from "../base/errors.ts";
import { openSandbox } from "../guard/open.ts";
import type { GuardedRequest } from "../guard/subfolder.ts";
import { realPath, resolveUserPath } from "../base/paths.ts";
import type { Broker } from "../broker/broker.ts";
import { furnishState } from "../sandbox/agent_state.ts";
import { inheritedVariables } from "../sandbox/environment.ts";
import { locateCommand } from "../sandbox/installation.ts";
import { isInsideAny, trace } from "../sandbox/links.ts";
import type { Program } from "../sandbox/process.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { type Adjusted, adjustmentFor } from "./adjust.ts";
import type { Context } from "./context.ts";
import type { Plan } from "./plan/plan.ts";
import { withFetch } from "./run_broker.ts";
import { sandboxRequestOf } from "./sandbox_request.ts";

export interface ConfineOptions {
  /** Where the agent's own record of the conversation must outlive the run, for a saved session. */
  keepStateIn?: string;
  /** What `mistermorph fetch` goes through in there. */
  broker: Broker;
  signal?: AbortSignal;
  /** Told of slow steps, such as installing the agent, and of settings that are skipped. */
  onNotice?: (message: string) => void;
}

export interface ConfinedAgent {
  sandbox: Sandbox;
  /** What to start in the sandbox. */
  program: Program;
  adjustment: Adjusted;
}

/** Opens the sandbox for an agent. Throws a `Failure`: `start_failed` or `sandbox_unavailable`. */
export async function confineAgent(plan: Plan, context: Context, options: ConfineOptions): Promise<ConfinedAgent> {
  const program = await resolveProgram(plan, context, options);
  if (!locateCommand(program.command, plan.cwd, variablesOf(plan))) {
    const why = `command ${quote(program.command)} not found; install it, or give its path as the profile's command`;
    throw new Failure("start_failed", `Cannot start agent ${quote(plan.agent)}: ${why}`);
  }
  const adjustment = adjustmentFor(plan);
  const { hidden = [], skipped, args = [] } = adjustment;
  if (hidden.length > 0 && plan.sandbox === "off") throw cannotDistrust(plan, hidden[0]!);
  const request = agentRequestOf(plan, context, program, options.keepStateIn, adjustment);
  const sandbox = await openSandbox(withFetch(request, options.broker), options.onNotice).catch((error) => {
    const shown = hidden.find((path) => String(error).includes(quote(trace(path).real)));
    throw shown ? cannotDistrust(plan, shown) : error;
  });
  if (skipped.length > 0) {
    const names = skipped.map((path) => relative(plan.cwd, path)).join(", ");
    options.onNotice?.(`Skipped the checkout's own agent settings (${names}). To use them, pass --trust-project`);
  }
  return { sandbox, program: { ...program, args: [...program.args, ...args] }, adjustment };
}

export function agentRequestOf(
  plan: Plan,
  context: Context,
  program: Program,
  keepStateIn?: string,
  { env, variables = [], readPaths = [], hidden = [], changes = {} }: Adjusted = adjustmentFor(plan),
): GuardedRequest {
  const preset = presetNamed(plan.preset);
  const [inheritEnv, keyVariables] = [[...plan.inheritEnv, ...variables], [...plan.keyVariables, ...variables]];
  const request = sandboxRequestOf({ ...plan, inheritEnv, keyVariables }, context);
  const unsecret = hidden.map((path) => trace(path).real).filter((path) => !isInsideAny(path, request.denyPaths));
  const servers = plan.mcpServers.flatMap(({ command, args }) => command ? [{ command, args }] : []);
  // `state_paths` lie in the real home, which a private one would put out of the agent's sight.
  const usesRealHome = plan.statePaths.length > 0 && preset?.state?.some(({ variable }) => variable === "HOME");
  const usesRealState = usesRealHome || (plan.sandbox === "off" && Object.keys(changes).length === 0);
  const state = usesRealState ? undefined : preset?.state;
  return {
    ...request,
    denyPaths: [...request.denyPaths, ...unsecret],
    unsecret,
    programs: [program, ...servers],
    readPaths: [...readPathsOf(preset, variablesOf(plan)), ...readPaths],
    env: { ...preset?.env, ...randomPasswords(preset), ...plan.env, ...env },
    tempVariables: preset?.tempVariables,
    furnish: state && ((folder) => {
      const home = keepStateIn ? realPath(keepStateIn) : join(folder, "state");
      return Promise.resolve(furnishState(state, { env: { ...process.env, ...plan.env }, home, changes }));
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

function cannotDistrust({ agent }: Plan, path: string): Failure {
  const why = `it would load the checkout's settings in ${quote(path)}, and this sandbox cannot hide them`;
  const fix = "use bubblewrap, or pass --trust-project if you trust them";
  return new Failure("sandbox_unavailable", `Cannot start agent ${quote(agent)}: ${why}; ${fix}`);
}

function readPathsOf(preset: Preset | undefined, env: Record<string, string>): string[] {
  const named = preset?.pathVariables?.flatMap((name) => env[name] ?? []).filter(isAbsolute) ?? [];
  return [...named, ...preset?.reads?.map((path) => resolveUserPath(path)) ?? []];
}

function randomPasswords(preset: Preset | undefined): Record<string, string> {
  return Object.fromEntries(preset?.passwordVariables?.map((name) => [name, crypto.randomUUID()]) ?? []);
}
