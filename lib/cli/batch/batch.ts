import { existsSync, fstatSync, statSync } from "node:fs";
import { quote, UsageError } from "../../base/errors.ts";
import { planBatch } from "../../batch/plan.ts";
import { resultsPathOf, runBatch } from "../../batch/run.ts";
import type { Batch } from "../../batch/schema.ts";
import type { BatchTask } from "../../batch/task.ts";
import { entriesIn, MAX_FILE_BYTES, readTaskFile } from "../../batch/task_file.ts";
import type { Config } from "../../config/schema.ts";
import { collectOnGrowth } from "../../runtime/garbage.ts";
import { type Context, contextOf } from "../../task/context.ts";
import { terminalAsker } from "../acp/ask.ts";
import { EXIT, exitCodeOfError } from "../../base/exit_codes.ts";
import { interruption } from "../interruption.ts";
import { printJson } from "../output.ts";
import { readStdin } from "../stdin.ts";
import { Progress } from "./progress.ts";
import { printPlan, printSummary } from "./report.ts";

/** `acp batch`. Resolves to the exit code. */
export async function batch(file: string, flags: Batch & { dryRun?: boolean }, config: Config): Promise<number> {
  if ((flags.out || !flags.dryRun) && isPrintedTo(resultsPathOf(flags))) {
    throw new UsageError("--out names the file that stdout or stderr goes to: give the results a file of their own");
  }
  const context = await contextOf(config);
  const tasks = await planFile(file, flags, context);
  if (flags.dryRun) {
    printPlan(tasks, flags);
    return EXIT.done;
  }
  using _collector = collectOnGrowth();
  const signal = interruption();
  const progress = new Progress();
  const summary = await runBatch(tasks, flags, context, {
    signal,
    ask: terminalAsker(progress.screen),
    onNotice: (message) => progress.note(message),
    onBegin: (left) => progress.begin(left, tasks.length - left.length),
    onEvent: (task, event) => progress.show(task, event),
    onResult: (task, result) => progress.finish(task, result),
    onUnsaved(result): void {
      progress.note(`The result of ${quote(result.id)} cannot be saved, so it is printed`);
      printJson(result, 0);
    },
  }).finally(() => progress.screen.end());
  printSummary(summary, flags);
  if (summary.done === summary.total) return EXIT.done;
  return signal.aborted ? exitCodeOfError(signal.reason) : EXIT.failed;
}

/** `-` is stdin. */
export async function planFile(file: string, flags: Batch, context: Context): Promise<BatchTask[]> {
  const entries = file === "-" ? entriesIn(await readStdin(MAX_FILE_BYTES), file) : readTaskFile(file);
  return planBatch(await entries, flags, context, file);
}

/** As with `--out /dev/stdout > file`, where the totals would be printed over the first result. */
function isPrintedTo(path: string): boolean {
  if (!existsSync(path)) return false;
  const file = statSync(path);
  return [fstatSync(1), fstatSync(2)].some(({ dev, ino }) => dev === file.dev && ino === file.ino);
}
