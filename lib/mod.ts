/**
 * The public module: hands a task to an agent from a Deno program. See docs/install.md.
 *
 * @module
 */
import { loadConfig } from "./config/load.ts";
import { delegate as runTask } from "./task/conversation.ts";
import { buildEnvelope, type Envelope } from "./task/envelope.ts";
import type { RunEvent } from "./task/events.ts";
import type { AgentRequest, TurnOptions } from "./task/request.ts";
import { parseOutputSchema } from "./task/structured_output.ts";

export type { Envelope, RunEvent };

/** The flags of `acp spawn`, by other names. */
export interface Task extends AgentRequest {
  task: string;
  /** A JSON Schema that the answer must fit. */
  outputSchema?: object;
}

export interface DelegateOptions extends TurnOptions {
  /** The config file. The default is the command's. */
  config?: string;
}

/** Never rejects: whatever becomes of the request or the agent is in the envelope, and no process is left. */
export async function delegate({ outputSchema, ...task }: Task, options: DelegateOptions = {}): Promise<Envelope> {
  try {
    const schema = outputSchema && await parseOutputSchema(JSON.stringify(outputSchema));
    return await runTask({ ...task, outputSchema: schema }, { config: await loadConfig(options.config) }, options);
  } catch (failure) {
    return buildEnvelope({ failure });
  }
}
