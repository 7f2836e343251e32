import * as z from "zod";
import { findId } from "../broker/grants.ts";
import type { AgentConfig } from "../config/agent_schema.ts";
import { parentFor, type ToolsPlan } from "../task/plan/tools.ts";
import type { WarmAgents } from "../task/warm_agents.ts";
import { defineTool, type Tool } from "../tools/tool.ts";
import type { EmitLoopEvent } from "./events.ts";
import { ENVELOPE_DESCRIPTION, modelArguments, relayTo, shortened, taskIn } from "./subtask.ts";

export function acpSpawnTool(
  profiles: AgentConfig[],
  tools: ToolsPlan,
  agents: () => Promise<WarmAgents>,
  emit: EmitLoopEvent,
): Tool {
  const names = profiles.map(({ name }) => name);
  return defineTool({
    name: "acp_spawn",
    description: "Hands a task to an external coding agent, which reads, edits and runs commands in its own folders. " +
      ENVELOPE_DESCRIPTION,
    schema: z.strictObject({
      agent: z.preprocess(
        (value) => typeof value === "string" ? findId(names, value) ?? value : value,
        z.enum(names, `expected one of ${names.join(", ")}`),
      ),
      ...modelArguments(),
    }),
    async run({ agent, ...given }, context) {
      const task = { ...taskIn(given), agent };
      const parent = parentFor(profiles.find(({ name }) => name === agent)!, tools);
      const onEvent = relayTo(emit, context, task.observeProfile);
      return shortened(await (await agents()).delegate(task, parent, { signal: context.signal, onEvent }));
    },
  });
}
