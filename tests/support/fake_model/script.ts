import { type Call, resolveCall } from "./agent_tools.ts";
import { type Conversation, type JsonSchema, newId, type Reply } from "./format.ts";

/** Text, tool calls made together, or both. `finish` cuts the reply short. */
interface Answer {
  say?: string;
  calls?: Call[];
  finish?: "length" | "refusal";
}

interface HttpError {
  status: number;
  message?: string;
  headers?: Record<string, string>;
}

export type Step = Answer | Call | HttpError;
export type Player = (conversation: Conversation) => Step | Promise<Step>;

/**
 * A list gives each conversation its steps in order, one a reply, and then `TOOL_OUTPUT: ` with all tool results.
 * An HTTP error in a list is sent once, so the retry gets the next step. A function decides for itself, and may stall.
 */
export type Script = Step[] | Player;

export function play(script: Script): Player {
  if (!Array.isArray(script)) return script;
  const steps = [...script];
  // By the conversation and not by counting requests, since several conversations may share one model.
  return ({ turn, results }) => {
    const step = steps[turn] ?? { say: `TOOL_OUTPUT: ${results.join("\n")}` };
    if ("status" in step) steps.splice(turn, 1);
    return step;
  };
}

export function toReply(step: Answer | Call, { model, tools }: Conversation): Reply {
  const isCall = "tool" in step || "shell" in step || "read" in step || "write" in step || "mcp" in step;
  const { say = "", calls = [], finish }: Answer = isCall ? { calls: [step] } : step;
  return {
    model,
    text: say,
    calls: calls.map((call) => ({ id: newId("call"), ...resolveCall(call, tools) })),
    finish: finish ?? (calls.length ? "calls" : "stop"),
  };
}

export function answerSideRequest({ schema }: Conversation): Step {
  return { say: schema ? JSON.stringify(smallestValue(schema)) : "Scripted reply" };
}

function smallestValue(schema: JsonSchema): unknown {
  if (schema.enum) return schema.enum[0];
  const type = String(schema.type).toLowerCase();
  if (type !== "object") return { array: [], boolean: false, integer: 1, number: 1 }[type] ?? "scripted";
  return Object.fromEntries(Object.entries(schema.properties ?? {}).map(([key, value]) => [key, smallestValue(value)]));
}
