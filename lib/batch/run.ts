import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import pMap from "p-map";
import type { AskPermission } from "../acp/permissions.ts";
import { Failure, quote, UsageError } from "../base/errors.ts";
import type { Config } from "../config/schema.ts";
import { delegate } from "../task/conversation.ts";
import { buildEnvelope } from "../task/envelope.ts";
import type { RunEvent } from "../task/events.ts";
import { type AgentProfile, resolveProfile } from "../task/profile.ts";
import type { PatchEnvelope, Worktrees } from "../task/copies.ts";
import { savePatch } from "../workspace/folders.ts";
import { type Result, RESULTS_VERSION } from "./result.ts";
import type { ResultsFile } from "./results_file.ts";
import type { BatchTask } from "./task.ts";

const FIRST_RETRY_MS = 500;
const MAX_RETRY_MS = 30_000;
/** Another attempt would end the same way. */
const LASTING_FAILURES = ["invalid_request", "auth_required", "sandbox_unavailable", "session_lost", "mcp_unsupported"];

export interface BatchOptions<Task> {
  config: Config;
  results: ResultsFile;
  worktrees: Worktrees;
  jobs: number;
  retries: number;
  failFast: boolean;
  signal: AbortSignal;
  ask?(task: Task): AskPermission;
  /** Every attempt has its own `start` and `end`. */
  onEvent(task: Task, event: RunEvent): void;
  onRetry(task: Task, message: string): void;
  /** The result is in the file. */
  onResult(task: Task, result: Result): void;
}

/** Runs the tasks and appends their results. Rejects, once every agent has ended, if a result cannot be saved. */
export async function runBatch<Task extends BatchTask>(tasks: Task[], options: BatchOptions<Task>): Promise<void> {
  const stop = new AbortController();
  const signal = AbortSignal.any([options.signal, stop.signal]);
  setMaxListeners(options.jobs + 1, signal);
  const errors: unknown[] = [];
  await pMap(Map.groupBy(tasks, (task) => task.lane).values(), async (lane) => {
    for (const task of lane) {
      if (signal.aborted) return;
      try {
        if (await runTask(task, { ...options, signal }) || !options.failFast) continue;
        stop.abort(new Failure("cancelled", `Cancelled by --fail-fast, after ${quote(task.id)} failed`));
      } catch (error) {
        errors.push(error);
        stop.abort(error);
      }
    }
  }, { concurrency: options.jobs });
  if (errors.length) throw errors[0];
}

/** Resolves to whether the task is done. */
async function runTask<Task extends BatchTask>(task: Task, options: BatchOptions<Task>): Promise<boolean> {
  const { config, results, retries, signal, onRetry, onResult } = options;
  for (let attempts = 1;; attempts++) {
    let verdict: "done" | "failed" | "again" | undefined;
    await attempt(task, options, (envelope) => {
      const { status, error_code, task_id, patch } = envelope;
      const isFinal = status === "done" || attempts > retries || signal.aborted ||
        LASTING_FAILURES.includes(error_code);
      verdict = isFinal ? status : "again";
      if (isFinal) {
        const { id, hash, profile } = task;
        const result: Result = {
          version: RESULTS_VERSION,
          id,
          agent: profile.name,
          ...envelope,
          attempts,
          task_hash: hash,
        };
        results.append(result);
        return onResult(task, result);
      }
      const saved = patch ? `. Its changes are in ${savePatch(config, `${task.id}_${task_id}`, patch)}` : "";
      onRetry(task, `Attempt ${attempts} failed [${error_code}]; trying again${saved}`);
    });
    if (verdict !== "again") return verdict === "done";
    const pause = Math.min(MAX_RETRY_MS, FIRST_RETRY_MS * 2 ** (attempts - 1));
    await sleep(pause, undefined, { signal }).catch(() => {/* The next attempt ends at once, as cancelled. */});
  }
}

/** Calls `save` exactly once, and rejects only if that throws. */
async function attempt<Task extends BatchTask>(
  task: Task,
  { config, worktrees, signal, ask, onEvent }: BatchOptions<Task>,
  save: (envelope: PatchEnvelope) => void,
): Promise<void> {
  const context = { config, library: task.library, ask: ask?.(task) };
  const options = { signal, onEvent: (event: RunEvent) => onEvent(task, event) };
  let isSaving = false;
  const saveOnce = (envelope: PatchEnvelope): void => {
    isSaving = true;
    save(envelope);
  };
  try {
    checkUnmoved(task, config);
    if (task.worktree) await worktrees.delegate(task.request, context, { ...options, label: task.id, save: saveOnce });
    else saveOnce(await delegate(task.request, context, options));
  } catch (failure) {
    if (isSaving) throw failure;
    save(buildEnvelope({ failure, output_schema: task.request.outputSchema?.label }));
  }
}

/** An earlier task's agent may have put a link where this task's folder was. */
function checkUnmoved({ request, profile }: BatchTask, config: Config): void {
  const placesOf = ({ cwd, readRoots, writeRoots }: AgentProfile): string[] => [cwd, ...readRoots, ...writeRoots];
  const checked = placesOf(profile);
  const moved = placesOf(resolveProfile(config, request)).find((place) => !checked.includes(place));
  if (moved) {
    throw new UsageError(`Refusing ${quote(moved)}: a root of the task has come to lead there since the check`);
  }
}
