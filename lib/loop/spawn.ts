import * as z from "zod";
import { quote, UsageError } from "../base/errors.ts";
import type { Config } from "../config/schema.ts";
import type { Envelope } from "../task/envelope.ts";
import { parseOutputSchema } from "../task/structured_output.ts";
import { defineTool, type Tool } from "../tools/tool.ts";
import type { EmitLoopEvent } from "./events.ts";
import type { LoopTask } from "./loop.ts";
import { ENVELOPE_DESCRIPTION, modelArguments, relayTo, shortened, taskIn } from "./subtask.ts";

export interface SpawnOptions {
  /** The tools of the loop that calls, besides `spawn`. */
  tools: Tool[];
  /** How many more levels of sub-loops there may be. */
  depth: number;
  /** The names of the `llm.profiles` that a sub-loop may run on. */
  models: string[];
  emit: EmitLoopEvent;
  runLoop(task: LoopTask): Promise<Envelope>;
}

export function spawnDepth({ tools: { spawn } }: Config): number {
  return spawn.enabled ? spawn.max_depth : 0;
}

/** `options.tools`, and `spawn` over them while there is depth left. */
export function withSpawn(options: SpawnOptions): Tool[] {
  const { tools, depth } = options;
  return depth > 0 && tools.length > 0 ? [...tools, spawnTool(options)] : tools;
}

function spawnTool(options: SpawnOptions): Tool<Envelope> {
  const { tools, depth, models, emit, runLoop } = options;
  const names = [...tools.map(({ name }) => name), ...depth > 1 ? ["spawn"] : []];
  return defineTool({
    name: "spawn",
    description: "Runs a task in a fresh loop like this one, with some of your tools, to keep its detail out of this " +
      `conversation. ${ENVELOPE_DESCRIPTION}`,
    schema: z.object({
      ...modelArguments(["task", "output_schema", "observe_profile"]),
      tools: z.array(z.string()).describe(`The tools that it gets, out of: ${names.join(", ")}`),
      model: z.string().optional()
        .describe(models.length ? `Default: your own. Or one of: ${models.join(", ")}` : "Leave out: it uses your own"),
    }),
    async run({ tools: wanted, model, ...given }, context) {
      const { task, outputSchema, observeProfile } = taskIn(given);
      // As in the Go program, unknown names are dropped.
      const subset = tools.filter(({ name }) => wanted.includes(name));
      if (subset.length === 0) {
        throw new UsageError(`Cannot spawn with the tools ${quote(wanted)}: choose some of ${names.join(", ")}`);
      }
      if (!task.trim()) throw new UsageError("The task is empty: say what the sub-loop should do");
      const relay = relayTo(emit, context, observeProfile);
      return shortened(
        await runLoop({
          task,
          tools: withSpawn({ ...options, tools: subset, depth: wanted.includes("spawn") ? depth - 1 : 0, emit: relay }),
          model: model || undefined,
          outputSchema: outputSchema?.trim() ? await parseOutputSchema(outputSchema) : undefined,
          signal: context.signal,
          emit: relay,
        }),
      );
    },
  });
}
