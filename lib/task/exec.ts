// A plain command, in the sandbox that an agent would get.
import { Tail } from "../base/tail.ts";
import { KIB } from "../base/text.ts";
import { abortable, settlesWithin } from "../base/waiting.ts";
import { openSandbox } from "../guard/open.ts";
import type { Child, Exit, Program } from "../sandbox/process.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { agentRequestOf } from "./confine.ts";
import type { Context } from "./context.ts";
import type { RunEvent } from "./events.ts";
import type { Plan } from "./plan/plan.ts";
import { brokerFor, withFetch } from "./run_broker.ts";
import { sandboxRequestOf } from "./sandbox_request.ts";

const KEPT_OUTPUT_BYTES = 16 * KIB;
const TERM_GRACE_MS = 1000;

/** The agent itself is neither installed nor started, and the command adds nothing to what may be read. */
export function openPlanned(plan: Plan, context: Context, emit: (event: RunEvent) => void): Promise<Sandbox> {
  const request = plan.remote ? sandboxRequestOf(plan, context) : agentRequestOf(plan, context, plan);
  return openSandbox(
    withFetch(request, brokerFor(plan, context, emit)),
    (message) => emit({ type: "notice", message }),
  );
}

/** Runs a program to its end, or until `signal` aborts. `connect` is given its streams. `output` is the end of both. */
export async function execute(
  sandbox: Sandbox,
  program: Program,
  signal: AbortSignal,
  connect: (child: Child) => void = (child) => child.stdin.end(),
): Promise<Exit & { output: string }> {
  signal.throwIfAborted();
  const child = await sandbox.start(program);
  const tail = new Tail(KEPT_OUTPUT_BYTES);
  const drained = [child.stdout, child.stderr].map((stream) =>
    new Promise((ended) => stream.on("data", (chunk) => tail.add(chunk)).on("end", ended).on("close", ended))
  );
  connect(child);
  const stop = async (): Promise<void> => {
    child.kill("SIGTERM");
    if (!await settlesWithin(child.exited, TERM_GRACE_MS)) child.kill("SIGKILL");
  };
  if (signal.aborted) stop();
  signal.addEventListener("abort", stop);
  const exit = await child.exited.finally(() => signal.removeEventListener("abort", stop));
  // With no sandbox, a daemon may hold the pipes. Otherwise only a slow reader of ours can keep them from ending.
  await (sandbox.layout ? abortable(Promise.all(drained), signal) : settlesWithin(Promise.all(drained), TERM_GRACE_MS));
  signal.throwIfAborted();
  return { ...exit, output: tail.text() };
}
