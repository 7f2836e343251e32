// Every task is planned here, before anything starts.
import { createHash } from "node:crypto";
import { quote, UsageError } from "../base/errors.ts";
import { realUserPath } from "../base/paths.ts";
import type { Context } from "../task/context.ts";
import { type Parent, type Plan, plan } from "../task/plan/plan.ts";
import { valuesOf } from "../task/schema.ts";
import type { Batch } from "./schema.ts";
import { type BatchTask, resultKey } from "./task.ts";
import type { Entry } from "./task_file.ts";
import type { TaskLine } from "./task_line.ts";

const MAX_PROBLEMS_SHOWN = 20;

/** The tasks of this batch's shard. Throws a `UsageError` that lists the problems of all. `file` is where they are from. */
export async function planBatch(entries: Entry[], batch: Batch, context: Context, file?: string): Promise<BatchTask[]> {
  if (batch.agent && batch.agents) throw new UsageError("Cannot use --agents together with --agent");
  const files = [file, batch.out, batch.events].flatMap((path) => path ? [realUserPath(path)] : []);
  if (new Set(files).size < files.length) throw new UsageError("The task file, --out and --events must be different");
  const planner = new Planner(batch, context, files);
  const tasks: BatchTask[] = [];
  const placesByProblem = new Map<string, string[]>();
  for (const { where, read } of entries) {
    try {
      const line = read();
      for (const agent of batch.agents ?? [line.agent]) tasks.push(await planner.plan({ ...line, agent }, where));
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      placesByProblem.getOrInsert(error.message, []).push(where);
    }
  }
  if (placesByProblem.size === 0) return batch.shard ? tasksInShard(tasks, batch.shard) : tasks;
  const problems = [...placesByProblem].map(([problem, [first, ...more]]) =>
    `${first}${more.length ? ` and ${more.length} more` : ""}: ${problem}`
  );
  const unshown = problems.splice(MAX_PROBLEMS_SHOWN).length;
  const lines = [...problems, ...unshown ? [`and ${unshown} more problems`] : []];
  throw new UsageError(`The task file has problems, so nothing was started:\n  ${lines.join("\n  ")}`);
}

/** Deals the tasks out in turn. All agents of a task, and all tasks of a session, land in the same shard. */
function tasksInShard(tasks: BatchTask[], { index, count }: NonNullable<Batch["shard"]>): BatchTask[] {
  const groups = [...Map.groupBy(tasks, ({ id, lane, plan }) => plan.session ? lane : `id ${id}`).values()];
  return groups.filter((_, position) => position % count === index - 1).flat();
}

/** Plans each task, and keeps two from having one id, session or events file. */
class Planner {
  readonly #parent: Parent;
  readonly #context: Context;
  readonly #compares: boolean;
  readonly #files: Set<string>;
  readonly #placeByKey = new Map<string, string>();
  readonly #sessionOwners = new Map<string, string>();

  constructor(batch: Batch, context: Context, files: string[]) {
    [this.#context, this.#compares, this.#files] = [context, Boolean(batch.agents), new Set(files)];
    // The batch's own events file is no task's.
    this.#parent = { flags: { ...batch, events: undefined }, isTrusted: batch.trustFile, prefersCopy: this.#compares };
  }

  async plan({ id, ...task }: TaskLine, where: string): Promise<BatchTask> {
    const earlier = this.#placeByKey.getOrInsert(resultKey(id, this.#compares ? task.agent! : ""), where);
    if (earlier !== where) throw new UsageError(`id ${quote(id)} is already used by ${earlier}`);
    const planned = await plan(task, this.#context, this.#parent);
    const { agent, asked, session, writeRoots, checkout } = planned;
    const sharesFolder = this.#compares && writeRoots.length > 0 && !checkout;
    return {
      id,
      label: this.#compares ? `${id} (${agent})` : id,
      hash: hashOf(planned),
      plan: planned,
      lane: session ? this.#claimSession(session, planned) : resultKey(id, sharesFolder ? "" : agent),
      events: asked.events && this.#claimEventsFile(asked.events),
    };
  }

  /** Returns the session's lane. */
  #claimSession(name: string, plan: Plan): string {
    const owner = `agent ${quote(plan.agent)} in ${quote(plan.cwd)}`;
    const earlier = this.#sessionOwners.getOrInsert(name, owner);
    if (earlier !== owner) throw new UsageError(`session ${quote(name)} already belongs to ${earlier}`);
    return `session ${name}`;
  }

  #claimEventsFile(path: string): string {
    const file = realUserPath(path);
    if (!/\.(jsonl|ndjson)$/i.test(file)) throw new UsageError(`events is ${quote(path)}: expected a .jsonl file`);
    if (this.#files.has(file)) throw new UsageError(`events is ${quote(path)}: the batch already uses that file`);
    this.#files.add(file);
    return file;
  }
}

/**
 * Deadlines and rights are left out: they are what a user changes before trying the failed tasks again. Results files
 * hold these, so the first six stay as they are, and any other key counts only where it is set.
 */
function hashOf({ asked, outputSchema }: Plan): string {
  const { task, cwd, model, option, skill } = asked;
  const others = valuesOf(asked).filter(({ key }) => key.changesWork).map(({ key, value }) => [key.name, value]);
  const work = JSON.stringify([task, cwd, model, option, skill, outputSchema?.demand, ...others]);
  return createHash("sha256").update(work).digest("hex").slice(0, 16);
}
