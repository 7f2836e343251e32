import * as z from "zod";
import { quote, UsageError } from "../base/errors.ts";
import type { Config } from "../config/schema.ts";
import { parseOutputSchema } from "../task/structured_output.ts";
import { defineTool, type Tool } from "../tools/tool.ts";
import type { EmitLoopEvent } from "./events.ts";
import type { Loop, LoopTask } from "./loop.ts";
import { ENVELOPE_DESCRIPTION, modelArguments, relayTo, shortened, taskIn } from "./subtask.ts";

export interface SpawnOptions {
  /** How many more levels of sub-loops there may be. */
  depth: number;
  /** The names of the `llm.profiles` that a sub-loop may run on. */
  models: string[];
  emit: EmitLoopEvent;
  newLoop(task: LoopTask): Loop;
}

export function spawnDepth({ tools: { spawn } }: Config): number {
  return spawn.enabled ? spawn.max_depth : 0;
}

/** `tools`, and `spawn` over them while there is depth left. */
export function withSpawn(tools: Tool[], options: SpawnOptions): Tool[] {
  return options.depth > 0 && tools.length > 0 ? [...tools, spawnTool(tools, options)] : tools;
}

function spawnTool(tools: Tool[], options: SpawnOptions): Tool {
  const names = [...tools.map(({ name }) => name), ...options.depth > 1 ? ["spawn"] : []].join(", ");
  const models = options.models.join(", ");
  return defineTool({
    name: "spawn",
    description: "Runs a task in a fresh loop like this one, with some of your tools, to keep its detail out of this " +
      `conversation. ${ENVELOPE_DESCRIPTION}`,
    schema: z.object({
      ...modelArguments(["task", "output_schema", "observe_profile"]),
      tools: z.array(z.string()).describe(`The tools that it gets, out of: ${names}`),
      model: z.string().optional()
        .describe(models ? `Default: your own. Or one of: ${models}` : "Leave out: it uses your own"),
    }),
    async run({ tools: wanted, model, ...given }, context) {
      const { task, outputSchema, observeProfile } = taskIn(given);
      // As in the Go program, unknown names are dropped.
      const subset = tools.filter(({ name }) => wanted.includes(name));
      if (!subset.length) throw new UsageError(`Cannot spawn with the tools ${quote(wanted)}: choose some of ${names}`);
      if (!task.trim()) throw new UsageError("The task is empty: say what the sub-loop should do");
      const emit = relayTo(options.emit, context, observeProfile);
      const envelope = await options.newLoop({
        task,
        tools: withSpawn(subset, { ...options, emit, depth: wanted.includes("spawn") ? options.depth - 1 : 0 }),
        model,
        outputSchema: outputSchema?.trim() ? await parseOutputSchema(outputSchema) : undefined,
        signal: context.signal,
        emit,
      }).run("spawn");
      emit({ type: "end", envelope });
      return shortened(envelope);
    },
  });
}
