// Takes an agent through every step of a run but the prompt, so that no token is spent.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { errorCodeOf, messageOf, UsageError } from "../base/errors.ts";
import { realPath, realUserPath, resolveUserPath } from "../base/paths.ts";
import { openSandbox } from "../guard/open.ts";
import { isInsideAny, outermost } from "../sandbox/links.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { Context } from "./context.ts";
import { type Plan, plan } from "./plan/plan.ts";
import { profileFor } from "./plan/profile.ts";
import { takesInHome } from "./plan/reach.ts";
import { type Trial, trialsIn, tryCommand, unreachablePackages } from "./project_trial.ts";
import { CREDENTIAL } from "./remedies.ts";
import { startAgent } from "./running_agent.ts";
import { sandboxRequestOf } from "./sandbox_request.ts";
import type { Task } from "./schema.ts";
import { Watchdog } from "./watchdog.ts";

export interface Reach {
  /** Beside the private folder that lasts as long as the run. */
  write: string[];
  /** Beside `write`. */
  read: string[];
  /** The system, toolchains and the agent's own installation, which it reads too. */
  support: string[];
  hidden: string[];
  /** Places in `write` that stay unchanged. */
  protected: string[];
}

export interface Checkup {
  /** The name and version that the agent gave. */
  identity: string;
  signed_in: "yes" | "no" | "unknown";
  sandbox: string;
  /** Missing if no sandbox was opened, or nothing confines the agent. */
  reach?: Reach;
  error_code: string;
  error: string;
}

export interface CheckupOptions {
  timeoutMs: number;
  signal?: AbortSignal;
  onNotice?(message: string): void;
}

/** People run `doctor` in their home folder, which no agent is given. An empty folder then stands in for a project. */
export async function withIdlePlan<T>(
  agent: string | undefined,
  context: Context,
  use: (plan: Plan) => T | Promise<T>,
): Promise<T> {
  const here = resolveUserPath(".");
  const isHome = resolveUserPath(profileFor(context.config, { agent }).cwd) === here && takesInHome(realPath(here));
  const cwd = isHome ? mkdtempSync(join(tmpdir(), "your-project-")) : undefined;
  try {
    return await use(await plan({ agent, cwd }, context));
  } finally {
    if (cwd) rmSync(cwd, { recursive: true, force: true });
  }
}

/** Never rejects: whatever goes wrong is in the result. */
export function checkAgent(name: string, context: Context, options: CheckupOptions): Promise<Checkup> {
  const redact = (text: string): string => context.secrets.redactor.text(text);
  const failed = (error: unknown): Checkup => ({
    identity: "",
    signed_in: errorCodeOf(error) === "auth_required" ? "no" : "unknown",
    sandbox: "",
    error_code: errorCodeOf(error),
    error: redact(messageOf(error)),
  });
  return withIdlePlan(name, context, async (plan): Promise<Checkup> => {
    await using cleanups = new AsyncDisposableStack();
    const { signal } = cleanups.adopt(new Watchdog(options.timeoutMs, options.signal), (watchdog) => watchdog.stop());
    const { session, sandbox, sandboxName, stop } = await startAgent(plan, context, {
      emit: (event) => event.type === "notice" && options.onNotice?.(redact(event.message)),
      onActivity: () => {},
      signal,
    });
    cleanups.defer(async () => void await stop());
    const verdict = await session.open(signal).then(() => session.checkSignIn(signal))
      .then((signed_in) => ({ signed_in, error_code: "", error: "" }), failed);
    return { ...verdict, identity: redact(session.identity), sandbox: sandboxName, reach: reachOf(sandbox, plan) };
  }).catch(failed);
}

/** Tries the tools of the project that `flags` work in, read-only. Nothing where that is no project. */
export async function checkProject(
  flags: Task,
  context: Context,
  { timeoutMs, signal }: CheckupOptions,
): Promise<Trial[]> {
  const cwd = realUserPath(profileFor(context.config, flags).cwd || ".");
  const lines = takesInHome(cwd) ? [] : trialsIn(cwd);
  if (lines.length === 0) return [];
  await using cleanups = new AsyncDisposableStack();
  const watchdog = cleanups.adopt(new Watchdog(timeoutMs, signal), (watchdog) => watchdog.stop());
  const request = sandboxRequestOf(await plan({ ...flags, readOnly: true }, context), context);
  // The checkout can choose what these tools run, so they get a sandbox, and neither the agent's key nor its login.
  if (request.backend === "off") throw new UsageError("the sandbox is off");
  const isSecret = (name: string, value: string): boolean =>
    (CREDENTIAL.test(name) && !flags.env?.some((item) => item.split("=")[0] === name)) ||
    Boolean(request.isSecret?.(name, value));
  const sandbox = await openSandbox({ ...request, isSecret });
  cleanups.defer(async () => void await sandbox.close());
  const trials = await Promise.all(lines.map((line) => tryCommand(line, sandbox, watchdog.signal)));
  return context.secrets.redactor.json([...trials, ...unreachablePackages(sandbox)]);
}

function reachOf({ policy, layout }: Sandbox, { statePaths }: Plan): Reach | undefined {
  if (!layout) return undefined;
  const others = (paths: string[], listed: string[]): string[] =>
    outermost([...listed, ...paths]).filter((path) => !listed.includes(path));
  const isPrivate = (path: string): boolean => policy.scratchPaths!.includes(path) && !statePaths.includes(path);
  return {
    write: outermost(layout.writable.filter((path) => !isPrivate(path))),
    read: others(policy.readRoots, layout.writable),
    support: others(layout.readable, [...layout.writable, ...policy.readRoots]),
    hidden: layout.hidden.filter((path) => isInsideAny(path, layout.roots)),
    protected: layout.protected,
  };
}
