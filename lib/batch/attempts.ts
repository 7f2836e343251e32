// One task of a batch, from its first attempt to its line in the results.
import { setTimeout as sleep } from "node:timers/promises";
import type { AskPermission } from "../acp/permissions.ts";
import { quote, UsageError } from "../base/errors.ts";
import { realPath } from "../base/paths.ts";
import type { Context } from "../task/context.ts";
import type { Copies } from "../task/copies.ts";
import { buildEnvelope, type Envelope } from "../task/envelope.ts";
import type { RunEvent } from "../task/events.ts";
import type { Plan } from "../task/plan/plan.ts";
import { existingPath } from "../task/plan/reach.ts";
import { run } from "../task/run.ts";
import { SUMMED_USAGE } from "../task/transcript.ts";
import { savePatch } from "../workspace/folders.ts";
import { type Result, RESULTS_VERSION } from "./result.ts";
import type { BatchTask } from "./task.ts";

const FIRST_RETRY_MS = 500;
const MAX_RETRY_MS = 30_000;
/** Another attempt would end the same way. */
const LASTING_FAILURES = [
  "invalid_request",
  "auth_required",
  "quota_exceeded",
  "sandbox_unavailable",
  "session_lost",
  "mcp_unsupported",
];

export interface AttemptOptions {
  copies: Copies;
  retries: number;
  signal: AbortSignal;
  ask?: AskPermission;
  /** Every attempt has its own `start` and `end`. */
  onEvent(event: RunEvent): void;
  onRetry(message: string): void;
  save(result: Result): void;
}

/** Resolves to whether the task is done. Rejects only if its result cannot be saved. */
export async function runTask(task: BatchTask, context: Context, options: AttemptOptions): Promise<boolean> {
  const { id, hash, plan: { agent, session } } = task;
  const { retries, signal, onRetry, save } = options;
  let earlier: Envelope | undefined;
  for (let attempts = 1;; attempts++) {
    let verdict: "done" | "failed" | "again" | undefined;
    await attempt(task, context, options, (latest) => {
      const envelope = earlier ? { ...latest, ...spentOn(earlier, latest, Boolean(session)) } : latest;
      const { status, error_code, task_id, patch } = envelope;
      const finish = (): void => {
        verdict = status;
        save({ version: RESULTS_VERSION, id, agent, ...envelope, attempts, task_hash: hash });
      };
      if (status === "done" || attempts > retries || signal.aborted || LASTING_FAILURES.includes(error_code)) {
        return finish();
      }
      try {
        const saved = patch ? `. Its changes are in ${savePatch(context.config, `${id}_${task_id}`, patch)}` : "";
        onRetry(`Attempt ${attempts} failed [${error_code}]; trying again${saved}`);
      } catch {
        // As on a full disk. The result is then the one place for the patch.
        return finish();
      }
      [verdict, earlier] = ["again", { ...envelope, output: "", final_message: "", patch: "" }];
    });
    if (verdict !== "again") return verdict === "done";
    const pause = Math.min(MAX_RETRY_MS, FIRST_RETRY_MS * 2 ** (attempts - 1));
    await sleep(pause, undefined, { signal }).catch(() => {/* The next attempt ends at once, as cancelled. */});
  }
}

/** What two attempts took together. In a session, the agent's cost already is that of the whole conversation. */
function spentOn(earlier: Envelope, latest: Envelope, isSession: boolean): Pick<Envelope, "usage" | "duration_ms"> {
  const usage = { ...earlier.usage, ...latest.usage };
  for (const key of SUMMED_USAGE) {
    if (latest.usage[key] !== undefined) usage[key] = latest.usage[key] + (earlier.usage[key] ?? 0);
  }
  const [before, now] = [earlier.usage.cost, latest.usage.cost];
  if (!isSession && now && before?.currency === now.currency) {
    usage.cost = { ...now, amount: Number((before.amount + now.amount).toPrecision(12)) };
  }
  return { usage, duration_ms: earlier.duration_ms + latest.duration_ms };
}

/** Calls `save` exactly once, and rejects only if that throws. */
async function attempt(
  { id, plan }: BatchTask,
  context: Context,
  { copies, signal, ask, onEvent }: AttemptOptions,
  save: (envelope: Envelope) => void,
): Promise<void> {
  let isSaving = false;
  const saveOnce = (envelope: Envelope): void => {
    isSaving = true;
    save(envelope);
  };
  try {
    checkUnmoved(plan);
    await run(plan, context, { signal, ask, onEvent, batch: { copies, id, save: saveOnce } });
  } catch (failure) {
    if (isSaving) throw failure;
    save(buildEnvelope({ failure, output_schema: plan.outputSchema?.label }));
  }
}

/** An earlier task's agent may have put a link where one of this task's folders was. */
function checkUnmoved({ cwd, readRoots, writeRoots, statePaths }: Plan): void {
  const roots = [cwd, ...readRoots, ...writeRoots].map((place) => [place, existingPath(place, "the folder")]);
  const [, moved] =
    [...roots, ...statePaths.map((place) => [place, realPath(place)])].find(([was, is]) => was !== is) ?? [];
  if (moved) {
    throw new UsageError(`Refusing ${quote(moved)}: a root of the task has come to lead there since the check`);
  }
}
