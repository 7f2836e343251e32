import { setMaxListeners } from "node:events";
import pMap from "p-map";
import type { AskPermission } from "../acp/permissions.ts";
import { Failure, quote, UsageError } from "../base/errors.ts";
import { realUserPath, resolveUserPath } from "../base/paths.ts";
import type { Context } from "../task/context.ts";
import { Copies } from "../task/copies.ts";
import type { RunEvent } from "../task/events.ts";
import { runTask } from "./attempts.ts";
import { BatchEvents } from "./events.ts";
import type { Result } from "./result.ts";
import { lockOf, ResultsFile } from "./results_file.ts";
import { resumeSift } from "./resume.ts";
import { type Batch, DEFAULT_JOBS } from "./schema.ts";
import { type Row, rowOf, type Summary, summaryOf } from "./summary.ts";
import type { BatchTask } from "./task.ts";

export interface BatchHooks {
  signal?: AbortSignal;
  ask?: AskPermission;
  onNotice?(message: string): void;
  /** `left` are the tasks that are not done already. */
  onBegin?(left: BatchTask[]): void;
  onEvent?(task: BatchTask, event: RunEvent): void;
  /** The result is in the file. */
  onResult?(task: BatchTask, result: Result): void;
  /** The file cannot take the result. It was paid for, so it should go somewhere else. */
  onUnsaved?(result: Result): void;
}

/** The real path of the results file. */
export function resultsPathOf({ out }: Batch): string {
  if (!out || out === "-") throw new UsageError("Name a file for the results, as in --out results.jsonl");
  return realUserPath(out);
}

/** Runs the tasks and appends their results. Rejects, once every agent has ended, if a result cannot be saved. */
export async function runBatch(
  tasks: BatchTask[],
  batch: Batch,
  context: Context,
  hooks: BatchHooks,
): Promise<Summary> {
  const { jobs = DEFAULT_JOBS, retries = 0 } = batch;
  const { ask, onNotice = () => {} } = hooks;
  const noteFor = (task: BatchTask, message: string): void => onNotice(`${task.label}: ${message}`);
  const out = resultsPathOf(batch);
  const rows = new Map<BatchTask, Row>();
  const stop = new AbortController();
  const signal = AbortSignal.any([stop.signal, ...hooks.signal ? [hooks.signal] : []]);
  setMaxListeners(jobs + 1, signal);

  await using cleanups = new AsyncDisposableStack();
  const results = await ResultsFile.open(out, {
    sift: batch.resume
      ? resumeSift(tasks, context.config, (task, result) => rows.set(task, rowOf(result)), noteFor)
      : undefined,
    signal,
    onWait: () => onNotice(`Waiting for the batch that is writing to ${out}`),
  });
  cleanups.defer(() => results.close());
  const ownFiles = [out, lockOf(out), ...batch.events ? [resolveUserPath(batch.events)] : []];
  const copies = cleanups.use(new Copies(context, onNotice, ownFiles));
  await copies.recover();
  const left = tasks.filter((task) => !rows.has(task));
  for (const { plan } of left) if (plan.checkout) await copies.prepare(plan);
  const events = cleanups.use(new BatchEvents(batch));
  hooks.onBegin?.(left);

  const runOne = (task: BatchTask): Promise<boolean> =>
    runTask(task, context, {
      copies,
      retries,
      signal,
      ask: ask && ((call, signal) => ask({ ...call, title: `[${task.label}] ${call.title}` }, signal)),
      onEvent: (event) => (events.write(task, event), hooks.onEvent?.(task, event)),
      onRetry: (message) => noteFor(task, message),
      save(result): void {
        try {
          results.append(result);
        } catch (error) {
          hooks.onUnsaved?.(result);
          throw error;
        }
        rows.set(task, rowOf(result));
        hooks.onResult?.(task, result);
      },
    });
  const errors: unknown[] = [];
  await pMap(Map.groupBy(left, (task) => task.lane).values(), async (lane) => {
    for (const task of lane) {
      if (signal.aborted) return;
      try {
        if (await runOne(task) || !batch.failFast) continue;
        stop.abort(new Failure("cancelled", `Cancelled by --fail-fast, after ${quote(task.id)} failed`));
      } catch (error) {
        errors.push(error);
        stop.abort(error);
      }
    }
  }, { concurrency: jobs });
  if (errors.length) throw errors[0];
  return summaryOf(tasks, rows, batch.out!);
}
