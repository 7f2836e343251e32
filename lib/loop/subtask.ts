// What `spawn` and `acp_spawn` have in common.
import * as z from "zod";
import { KIB } from "../base/text.ts";
import { OBSERVE_PROFILES } from "../config/choices.ts";
import { type Envelope, firstLine } from "../task/envelope.ts";
import { type OutputSchema, parseOutputSchema } from "../task/structured_output.ts";
import type { ToolContext } from "../tools/tool.ts";
import { type EmitLoopEvent, innermost } from "./events.ts";

/** About 64,000 tokens. An agent may say 16 MiB, which no parent model could take. */
const MAX_RESULT_LENGTH = 256 * KIB;

export const subtaskFields = {
  task: z.string().describe("The whole task. The one who does it sees nothing of this conversation"),
  output_schema: z.preprocess((value) => typeof value === "object" ? JSON.stringify(value) : value, z.string())
    .optional().describe("Demands JSON output: a JSON Schema as text, or a bare name for the shape"),
  observe_profile: z.enum(OBSERVE_PROFILES).optional().catch(undefined)
    .describe("How much the user sees meanwhile: long_shell shows command output. It does not change the result"),
};

export const ENVELOPE_DESCRIPTION = "Returns a JSON envelope with status (done or failed), output and error. " +
  "Several calls in one step run at once.";

export function outputSchemaFrom(text: string | undefined): Promise<OutputSchema> | undefined {
  return text?.trim() ? parseOutputSchema(text) : undefined;
}

/** Passes a subtask's events up, and says what it is doing. */
export function relayTo(emit: EmitLoopEvent, { progress }: ToolContext, observe = "default"): EmitLoopEvent {
  let task = { task_id: "", agent: "" };
  let isWriting = false;
  return (event) => {
    if (event.type === "start") task = { task_id: event.task_id, agent: event.agent };
    emit({ type: "subtask", ...task, observe, event });
    const inner = innermost(event);
    if (event.type === "start") progress(`${task.agent}: starting`);
    else if (inner.type === "tool_call") progress(`${task.agent}: ${firstLine(inner.title || inner.kind)}`);
    else if (inner.type === "text" && !isWriting) progress(`${task.agent}: writing`);
    isWriting = inner.type === "text";
  };
}

/** The envelope with long texts cut to their ends, where the conclusion is. */
export function shortened(envelope: Envelope): Envelope {
  const cut = (text: string): string =>
    text.length > MAX_RESULT_LENGTH
      ? `[${text.length - MAX_RESULT_LENGTH} characters left out]\n${text.slice(-MAX_RESULT_LENGTH).toWellFormed()}`
      : text;
  const { output, output_kind, final_message } = envelope;
  return {
    ...envelope,
    output: output_kind === "text" ? cut(String(output)) : output,
    final_message: cut(final_message),
  };
}
