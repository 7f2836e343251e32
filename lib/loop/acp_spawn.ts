import * as z from "zod";
import { resolveUserPath } from "../base/paths.ts";
import { findId } from "../broker/grants.ts";
import type { Config } from "../config/schema.ts";
import type { Envelope } from "../task/envelope.ts";
import type { AgentRequest } from "../task/request.ts";
import type { WarmAgents } from "../task/warm_agents.ts";
import { defineTool, type Tool } from "../tools/tool.ts";
import type { EmitLoopEvent } from "./events.ts";
import { ENVELOPE_DESCRIPTION, outputSchemaFrom, relayTo, shortened, subtaskFields } from "./subtask.ts";

export interface AcpSpawnOptions {
  config: Config;
  agents(): Promise<WarmAgents>;
  /** Where a profile's relative `cwd` starts, if not in our own folder. */
  workspace?: string;
  /** What the user's flags lay over every profile. */
  overrides: Pick<AgentRequest, "readOnly" | "sandbox">;
  emit: EmitLoopEvent;
}

/** The profiles that a model may start: those in the config, never a bare preset. Of two with one name the first wins. */
export function offeredAgents({ acp: { agents } }: Config): Config["acp"]["agents"] {
  const names = agents.map(({ name }) => name.toLowerCase());
  return agents.filter(({ enable }, index) => enable && names.indexOf(names[index]!) === index);
}

export function acpSpawnTool({ config, agents, workspace, overrides, emit }: AcpSpawnOptions): Tool<Envelope> {
  const profiles = offeredAgents(config);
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
      ...subtaskFields,
      cwd: z.string().optional().describe("The folder to start in, inside the agent's own. Default: the agent's own"),
      session: z.string().optional()
        .describe("A name of your choice. The agent stays running, and remembers the earlier tasks under this name"),
    }),
    async run({ agent, task, cwd, session, output_schema, observe_profile }, context) {
      const profile = profiles.find(({ name }) => name === agent)!;
      const request = {
        ...overrides,
        agent,
        task,
        cwd: workspace && resolveUserPath(profile.cwd || ".", workspace),
        subdirectory: cwd || undefined,
        session: session || undefined,
        outputSchema: await outputSchemaFrom(output_schema),
      };
      const onEvent = relayTo(emit, context, observe_profile);
      return shortened(await (await agents()).delegate(request, { signal: context.signal, onEvent }));
    },
  });
}
