// Takes an agent through every step of a run but the prompt, so that no token is spent.
import { errorCodeOf, messageOf } from "../base/errors.ts";
import { isInsideAny, outermost } from "../sandbox/links.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { type Plan, planAgent } from "./plan.ts";
import type { AgentProfile } from "./profile.ts";
import type { AgentRequest, DelegateContext } from "./request.ts";
import { type RunningAgent, startAgent } from "./running_agent.ts";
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
  signal?: AbortSignal;
  onNotice?(message: string): void;
}

/** Never rejects: whatever goes wrong is in the result. */
export async function checkAgent(
  request: AgentRequest,
  context: DelegateContext,
  options: CheckupOptions,
): Promise<Checkup> {
  const watchdog = new Watchdog(request.timeoutMs ?? 0, options.signal);
  const { signal } = watchdog;
  let agent: RunningAgent | undefined;
  let plan: Plan | undefined;
  const redact = (text: string): string => plan?.redactor.text(text) ?? text;
  const result = (signedIn: Checkup["signed_in"], failure?: unknown): Checkup => ({
    identity: redact(agent?.session.identity ?? ""),
    signed_in: signedIn,
    sandbox: agent?.sandboxName ?? "",
    reach: agent && reachOf(agent.sandbox, plan!.profile),
    error_code: failure ? errorCodeOf(failure) : "",
    error: failure ? redact(messageOf(failure)) : "",
  });
  try {
    plan = await planAgent(request, "", context);
    agent = await startAgent(plan, undefined, {
      emit: (event) => event.type === "notice" && options.onNotice?.(redact(event.message)),
      onActivity: () => {},
    }, signal);
    await agent.session.open(signal);
    return result(await agent.session.checkSignIn(signal));
  } catch (error) {
    return result(errorCodeOf(error) === "auth_required" ? "no" : "unknown", error);
  } finally {
    watchdog.stop();
    await agent?.stop();
  }
}

function reachOf({ policy, layout }: Sandbox, { statePaths }: AgentProfile): Reach | undefined {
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
