import { existsSync, fstatSync, statSync } from "node:fs";
import { UsageError } from "../../base/errors.ts";
import { realPath, resolveUserPath } from "../../base/paths.ts";
import type { Config } from "../../config/schema.ts";
import { lockOf, ResultsFile } from "../../batch/results_file.ts";
import { resumeSift } from "../../batch/resume.ts";
import { runBatch } from "../../batch/run.ts";
import { tasksInShard } from "../../batch/task.ts";
import { Worktrees } from "../../task/copies.ts";
import { terminalAsker } from "../acp/ask.ts";
import { EXIT, exitCodeOfError } from "../exit_codes.ts";
import { interruption } from "../interruption.ts";
import { type CheckedTask, checkTasks } from "./check.ts";
import type { BatchFlags } from "./commands.ts";
import { BatchEvents } from "./events.ts";
import { Progress } from "./progress.ts";
import { printPlan, printSummary, type Row, rowOf } from "./report.ts";
import { readTaskFile } from "./task_file.ts";

/** `acp batch`. Resolves to the exit code. */
export async function batch(file: string, flags: BatchFlags, config: Config): Promise<number> {
  const real = (path: string): string => realPath(resolveUserPath(path));
  if (flags.out === "-" || (!flags.out && !flags.dryRun)) {
    throw new UsageError("Name a file for the results, as in --out results.jsonl");
  }
  const written = [flags.out, flags.events].flatMap((path) => path ? [real(path)] : []);
  const files = [real(file), ...written];
  if (new Set(files).size < files.length) throw new UsageError("The task file, --out and --events must be different");
  if (flags.out && isPrintedTo(real(flags.out))) {
    throw new UsageError("--out names the file that stdout or stderr goes to: give the results a file of their own");
  }
  const all = await checkTasks(await readTaskFile(file), flags, config, files);
  const tasks = flags.shard ? tasksInShard(all, flags.shard) : all;
  if (flags.dryRun) {
    printPlan(tasks, flags);
    return EXIT.done;
  }
  const signal = interruption();
  const out = real(flags.out!);
  const rows = new Map<CheckedTask, Row>();
  await run(tasks, rows, { flags, config, out, files: written, signal });
  printSummary(tasks, rows, flags);
  if (tasks.every((task) => rows.get(task)?.status === "done")) return EXIT.done;
  return signal.aborted ? exitCodeOfError(signal.reason) : EXIT.failed;
}

/** As with `--out /dev/stdout > file`, where the totals would be printed over the first result. */
function isPrintedTo(path: string): boolean {
  if (!existsSync(path)) return false;
  const file = statSync(path);
  return [fstatSync(1), fstatSync(2)].some(({ dev, ino }) => dev === file.dev && ino === file.ino);
}

interface Setting {
  flags: BatchFlags;
  config: Config;
  out: string;
  /** Those that the batch writes. */
  files: string[];
  signal: AbortSignal;
}

/** Fills `rows` with the results of this run and the done ones of earlier runs. */
async function run(tasks: CheckedTask[], rows: Map<CheckedTask, Row>, setting: Setting): Promise<void> {
  const { flags, config, out, files, signal } = setting;
  const progress = new Progress();
  const sift = resumeSift(
    tasks,
    config,
    (task, result) => rows.set(task, rowOf(result)),
    (task, message) => progress.note(`${task.label}: ${message}`),
  );
  await using cleanups = new AsyncDisposableStack();
  const results = await ResultsFile.open(out, {
    sift: flags.resume && sift,
    signal,
    onWait: () => progress.note(`Waiting for the batch that is writing to ${out}`),
  });
  cleanups.defer(() => results.close());
  const worktrees = new Worktrees(config, (message) => progress.note(message), [...files, lockOf(out)]);
  cleanups.defer(() => worktrees.close());
  await worktrees.recover();
  const left = tasks.filter((task) => !rows.has(task));
  for (const task of left) if (task.worktree) await worktrees.prepare(task.request, task.profile);
  const events = cleanups.adopt(new BatchEvents(flags.events), (events) => events.close());
  const ask = terminalAsker(progress.screen);
  progress.begin(left, rows.size);
  cleanups.defer(() => progress.screen.end());
  await runBatch(left, {
    config,
    results,
    worktrees,
    signal,
    jobs: flags.jobs,
    retries: flags.retries,
    failFast: Boolean(flags.failFast),
    ask: ask && ((task) => (call, signal) => ask({ ...call, title: `[${task.label}] ${call.title}` }, signal)),
    onEvent(task, event): void {
      events.write(task, event);
      progress.show(task, event);
    },
    onRetry: (task, message) => progress.note(`${task.label}: ${message}`),
    onResult(task, result): void {
      rows.set(task, rowOf(result));
      progress.finish(task, result);
    },
  });
}
