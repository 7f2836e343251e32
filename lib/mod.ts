/**
 * The library: hands tasks to agents from a program on Node, Bun or Deno. See docs/install.md.
 *
 * @module
 */
import * as z from "zod";
import { UsageError } from "./base/errors.ts";
import { planBatch } from "./batch/plan.ts";
import type { Result } from "./batch/result.ts";
import { resultsPathOf, runBatch } from "./batch/run.ts";
import { batchSchema } from "./batch/schema.ts";
import type { Summary } from "./batch/summary.ts";
import { entriesOf, readTaskFile } from "./batch/task_file.ts";
import { loadConfig } from "./config/load.ts";
import { validate } from "./config/validate.ts";
import { discoverSkills } from "./skills/load.ts";
import type { Skill, SkillWarning } from "./skills/skill.ts";
import { contextOf } from "./task/context.ts";
import { buildEnvelope, type Envelope, withFailure } from "./task/envelope.ts";
import type { RunEvent } from "./task/events.ts";
import { EventsFile } from "./task/events_file.ts";
import { type Fields, parseFields } from "./task/fields.ts";
import { plan } from "./task/plan/plan.ts";
import { run } from "./task/run.ts";
import { taskSchema } from "./task/schema.ts";

export type { Envelope, Result, RunEvent, Skill, Summary };

/** The flags of `acp spawn`, as fields: `--read-only` is `readOnly`. */
export type Task = Fields<typeof taskSchema> & { agent: string; task: string };

/** One task of a batch. The batch's own fields are its defaults. */
export type BatchTask = Fields<typeof taskSchema> & { id: string; task: string };

export interface DelegateOptions {
  /** The config file. The default is the command's. */
  config?: string;
  signal?: AbortSignal;
  onEvent?(event: RunEvent): void;
}

export interface BatchHooks extends Omit<DelegateOptions, "onEvent"> {
  onEvent?(event: RunEvent, task: { id: string; agent: string }): void;
  /** The result is in the file, unless that cannot take it, and then the batch rejects. */
  onResult?(result: Result): void;
  onNotice?(message: string): void;
}

/** The flags of `acp batch`, as fields, beside its hooks. */
export type BatchOptions = Fields<typeof batchSchema> & { out: string } & BatchHooks;

const callback = z.custom((value) => typeof value === "function", "expected a function").optional();
const delegateOptions = z.strictObject({
  config: z.string("expected a path").optional(),
  signal: z.instanceof(AbortSignal, { error: "expected an AbortSignal" }).optional(),
  onEvent: callback,
});
const batchHooks = z.object({ ...delegateOptions.shape, onResult: callback, onNotice: callback });

/** Never rejects: whatever becomes of the request or the agent is in the envelope, and no process is left. */
export async function delegate(fields: Task, options: DelegateOptions = {}): Promise<Envelope> {
  let envelope: Envelope | undefined;
  try {
    // All is read before the first wait, after which the caller may use its objects for another call.
    validate(delegateOptions, options, "options");
    const [task, { config, signal, onEvent }] = [parseFields(taskSchema, fields), options];
    if (task.task === undefined) throw new UsageError("task is missing: say what the agent should do");
    const context = await contextOf(await loadConfig(config));
    const planned = await plan(task, context);
    using events = new DisposableStack();
    const file = task.events ? events.adopt(new EventsFile(task.events), (file) => file.close()) : undefined;
    const listener = new Listener(signal);
    const hear = listener.guarded((event: RunEvent) => (file?.write(event), onEvent?.(event)));
    envelope = await run(planned, context, { signal: listener.signal, onEvent: hear });
    if (envelope.error_code !== "cancelled") listener.rethrow();
    return envelope;
  } catch (failure) {
    return envelope ? withFailure(envelope, failure) : buildEnvelope({ failure });
  }
}

/**
 * Runs a list of tasks, or the task file at a path, and appends their results to `out`. A task that fails has its line
 * there. Rejects if a task or an option is bad, with the `code` `invalid_request`, or if a result cannot be saved.
 */
export async function batch(tasks: string | BatchTask[], options: BatchOptions): Promise<Summary> {
  const settings = parseFields(batchSchema, options, Object.keys(batchHooks.shape));
  validate(batchHooks, options, "options");
  resultsPathOf(settings);
  const { config, signal, onEvent, onResult, onNotice } = options;
  const [entries, file] = typeof tasks === "string" ? [await readTaskFile(tasks), tasks] : [entriesOf(tasks)];
  const context = await contextOf(await loadConfig(config));
  const listener = new Listener(signal);
  const summary = await runBatch(await planBatch(entries, settings, context, file), settings, context, {
    signal: listener.signal,
    onNotice: listener.guarded((message) => onNotice?.(message)),
    onEvent: listener.guarded(({ id, plan: { agent } }, event) => onEvent?.(event, { id, agent })),
    onResult: listener.guarded((_, result) => onResult?.(result)),
    onUnsaved: listener.guarded((result) => onResult?.(result)),
  });
  listener.rethrow();
  return summary;
}

/** What `skills list --json` prints. */
export async function listSkills(
  options: { config?: string } & Pick<Task, "skillsDir" | "skillsDirs"> = {},
): Promise<{ skills: Skill[]; warnings: SkillWarning[] }> {
  const { skillsDir } = parseFields(taskSchema.pick({ skillsDir: true }), options, ["config"]);
  validate(z.object({ config: delegateOptions.shape.config }), options, "options");
  const { found, warnings } = await discoverSkills(await loadConfig(options.config), skillsDir, true);
  return { skills: [...found.keys()], warnings };
}

/** A caller's function is called from our streams and timers, where a throw would end the program and leave the agent. */
class Listener {
  readonly signal: AbortSignal;
  readonly #stop = new AbortController();

  constructor(outer?: AbortSignal) {
    this.signal = outer ? AbortSignal.any([outer, this.#stop.signal]) : this.#stop.signal;
  }

  /** A throw or a rejection cancels the work. */
  guarded<Args extends unknown[]>(listen: (...args: Args) => unknown): (...args: Args) => void {
    return (...args) => void Promise.try(listen, ...args).catch((error) => this.#stop.abort(error));
  }

  rethrow(): void {
    this.#stop.signal.throwIfAborted();
  }
}
