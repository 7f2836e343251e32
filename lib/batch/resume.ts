import { quote, UsageError } from "../base/errors.ts";
import type { Config } from "../config/schema.ts";
import { savePatch } from "../workspace/folders.ts";
import type { Result } from "./result.ts";
import type { Sift } from "./results_file.ts";
import { type BatchTask, resultKey } from "./task.ts";

/**
 * What `--resume` does with each earlier result. A done one stays, and `onDone` hears of it. A failed one makes way
 * for the next attempt, so that a task never has two lines. One of a task that is not in this run stays too.
 */
export function resumeSift(
  tasks: BatchTask[],
  config: Config,
  onDone: (task: BatchTask, result: Result) => void,
  onNotice: (task: BatchTask, message: string) => void,
): Sift {
  const byKey = new Map(tasks.map((task) => [resultKey(task.id, task.plan.agent), task]));
  return (result) => {
    const task = byKey.get(resultKey(result.id, result.agent));
    if (!task) return true;
    if (result.status !== "done") {
      const file = result.patch && savePatch(config, `${result.id}_${result.task_id}`, result.patch);
      if (file) onNotice(task, `The changes of the earlier, failed attempt are in ${file}`);
      return false;
    }
    if (result.task_hash !== task.hash) {
      throw new UsageError(
        `Cannot resume: task ${quote(task.id)} has changed since it was done. ` +
          "To run it again, give it a new id or delete its line from the results",
      );
    }
    onDone(task, result);
    return true;
  };
}
