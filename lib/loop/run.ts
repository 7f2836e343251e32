import type { AskPermission } from "../acp/permissions.ts";
import { abortable } from "../base/waiting.ts";
import type { ModelConfig } from "../config/llm_schema.ts";
import type { Config } from "../config/schema.ts";
import { failureAmong } from "../guard/undoing.ts";
import { contextOf } from "../task/context.ts";
import { type Envelope, withFailure } from "../task/envelope.ts";
import { withInput } from "../task/plan/plan.ts";
import { planTools, type ToolsRequest } from "../task/plan/tools.ts";
import { Transcript } from "../task/transcript.ts";
import { Watchdog } from "../task/watchdog.ts";
import { type EmitLoopEvent, innermost } from "./events.ts";
import { Loop, type LoopTask } from "./loop.ts";
import { chooseModels } from "./model_routes.ts";
import { spawnDepth, withSpawn } from "./spawn.ts";
import { noticesFor, toolboxFor } from "./toolbox.ts";

export interface RunRequest extends ToolsRequest {
  task: string;
  /** Text that follows the task. It loads no skill. */
  input?: Promise<string>;
  skillsEnabled?: boolean;
  /** Over the config's `llm` keys. */
  llm: ModelConfig;
  /** One of `llm.profiles`. */
  profile?: string;
}

export interface RunOptions {
  signal?: AbortSignal;
  onEvent: EmitLoopEvent;
  ask?: AskPermission;
}

/** `output` is the answer, or on failure all that the model said. `usage` and `denied` take in the sub-loops. */
export interface RunResult extends Envelope {
  steps: number;
  /** A failed run keeps each `result` too, since no answer reports them. */
  tool_calls: { name: string; title: string; status: string; result?: string }[];
}

/** The parent loop. A bad request or config throws before anything starts; after that no process is left. */
export async function runAgent(config: Config, request: RunRequest, options: RunOptions): Promise<RunResult> {
  const models = chooseModels(config, request.llm, request.profile);
  const totals = new Transcript(() => {});
  const emit: EmitLoopEvent = (event) => {
    const inner = innermost(event);
    if (inner.type === "denied") totals.add(inner);
    options.onEvent(event);
  };
  const modelKeys = [...models.route, ...models.profiles.values()].flatMap(({ secrets }) => secrets);
  const context = await contextOf(config, { modelKeys, skillsEnabled: request.skillsEnabled });
  const plan = await planTools(request, context);
  const toolbox = toolboxFor(plan, context, emit, options.ask);
  const newLoop = (task: LoopTask): Loop => new Loop({ context, plan, models, totals }, task);
  const spawning = { depth: spawnDepth(config), models: [...models.profiles.keys()], emit, newLoop };
  const [tools, notices] = [withSpawn(toolbox.forLoop(), spawning), noticesFor(plan, context)];
  const watchdog = new Watchdog(config.timeout, options.signal);
  const input = request.input && await abortable(request.input, watchdog.signal);
  const loop = newLoop({ task: withInput(request.task, input), tools, signal: watchdog.signal, emit });
  const ended = await loop.run("run", notices);
  watchdog.stop();
  const closed = { ...ended, sandbox: await toolbox.close(), usage: totals.usage, denied: totals.denied };
  const failure = failureAmong(closed.denied);
  const envelope = failure ? withFailure(closed, failure) : closed;
  emit({ type: "end", envelope });
  const tool_calls = loop.outcomes.map(({ call: { name }, title, status, text }) => {
    return { name, title, status, result: envelope.status === "failed" ? text : undefined };
  });
  return { ...envelope, steps: loop.said.length, tool_calls };
}
