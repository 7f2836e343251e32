// What `spawn` and `acp_spawn` have in common.
import * as z from "zod";
import { KIB } from "../base/text.ts";
import { type Envelope, firstLine } from "../task/envelope.ts";
import { type Key, spelledWith, TEXT } from "../task/keys.ts";
import { type Task, TASK_KEYS } from "../task/schema.ts";
import type { ToolContext } from "../tools/tool.ts";
import { type EmitLoopEvent, innermost } from "./events.ts";

/** About 64,000 tokens. An agent may say 16 MiB, which no parent model could take. */
const MAX_RESULT_LENGTH = 256 * KIB;

const OFFERED = new Map(
  TASK_KEYS.flatMap((key) => key.forModels ? [[key.forModels.name ?? spelledWith("_", key.name), key]] : []),
);

/** The keys of a task that a model may set, or some of them, as a tool's arguments. */
export function modelArguments(names = [...OFFERED.keys()]): Record<string, z.ZodType> {
  return Object.fromEntries(names.map((name) => {
    const key = OFFERED.get(name)!;
    return [name, argumentFor(key).describe(key.forModels!.help)];
  }));
}

function argumentFor({ name, schema, choices, map }: Key): z.ZodType {
  if (name === "task") return TEXT;
  // Shown as text, since not every provider takes an object of any shape.
  if (map) return z.preprocess((value) => typeof value === "object" ? JSON.stringify(value) : value, TEXT).optional();
  // A wrong choice is not worth another step of the model's.
  return choices ? schema.catch(undefined) : schema;
}

/** The task that those arguments spell. Models write `""` for what they mean to leave out. */
export function taskIn(given: Record<string, unknown>): Task & { task: string } {
  const entries = [...OFFERED].filter(([name]) => given[name]).map(([name, key]) => [key.name, given[name]]);
  return { task: "", ...Object.fromEntries(entries) };
}

export const ENVELOPE_DESCRIPTION = "Returns a JSON envelope with status (done or failed), output and error. " +
  "Several calls in one step run at once.";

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
  const output = envelope.output_kind === "text" ? endOf(String(envelope.output)) : envelope.output;
  return { ...envelope, output, final_message: endOf(envelope.final_message) };
}

function endOf(text: string): string {
  const excess = text.length - MAX_RESULT_LENGTH;
  return excess > 0 ? `[${excess} characters left out]\n${text.slice(excess).toWellFormed()}` : text;
}
