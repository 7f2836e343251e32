// Runs the calls of one step. Whatever goes wrong in one becomes its result.
import pMap from "p-map";
import { Failure, messageOf } from "../base/errors.ts";
import { isRecord } from "../base/records.ts";
import type { Redactor } from "../broker/redactor.ts";
import { firstLine } from "../task/envelope.ts";
import { resultText, type Tool, type ToolResult } from "../tools/tool.ts";
import type { EmitLoopEvent } from "./events.ts";

const MAX_CALLS_AT_ONCE = 16;
const SUBTASK_TOOLS = ["spawn", "acp_spawn"];
/** The arguments that say what a call is about. */
const TITLE_ARGUMENTS = ["agent", "task", "cmd", "path", "method", "url"];

export interface ToolCall {
  id: string;
  name: string;
  input: unknown;
  /** Why it cannot be run: there is no such tool, or the arguments are not JSON. */
  problem?: string;
}

export interface ToolOutcome {
  call: ToolCall;
  title: string;
  /** `failed` also for a command's non-zero exit and for a failed subtask, which are results and not errors. */
  status: "completed" | "failed";
  isError: boolean;
  /** What the model reads. */
  text: string;
}

export interface CallOptions {
  tools: Tool[];
  redactor: Redactor;
  signal: AbortSignal;
  emit: EmitLoopEvent;
}

/** Calls start in order, each when those before it have ended, except that none waits for a subtask. */
export function runCalls(calls: ToolCall[], options: CallOptions): Promise<ToolOutcome[]> {
  let earlier: Promise<unknown> = Promise.resolve();
  return pMap(calls, (call) => {
    const outcome = earlier.then(() => runCall(call, options));
    if (!SUBTASK_TOOLS.includes(call.name)) earlier = outcome;
    return outcome;
  }, { concurrency: MAX_CALLS_AT_ONCE });
}

async function runCall(call: ToolCall, { tools, redactor, signal, emit }: CallOptions): Promise<ToolOutcome> {
  const input = withoutNulls(call.input);
  const subject = firstLine(
    redactor.text(TITLE_ARGUMENTS.map((key) => input[key]).filter((part) => typeof part === "string").join(" ")),
  );
  const title = `${call.name} ${subject}`.trim();
  const report = (status: string, started: boolean): void =>
    emit({ type: "tool_call", id: call.id, title, kind: call.name, status, started });
  const end = (result: ToolResult, isError: boolean): ToolOutcome => {
    const status = isError || reportsFailure(result) ? "failed" : "completed";
    report(status, false);
    return { call, title, status, isError, text: resultText(redactor.json(result)) };
  };
  report("in_progress", true);
  if (call.problem) return end(call.problem, true);
  try {
    const progress = (message: string): void => {
      if (call.name === "bash") emit({ type: "tool_output", id: call.id, text: message });
    };
    return end(await tools.find(({ name }) => name === call.name)!.call(input, { signal, progress }), false);
  } catch (error) {
    if (error instanceof Failure && error.code === "denied") {
      emit({ type: "denied", action: call.name, target: subject, reason: redactor.text(error.message) });
    }
    return end(messageOf(error), true);
  }
}

/** Models write `null` for an argument that they have no use for. */
function withoutNulls(input: unknown): Record<string, unknown> {
  return isRecord(input) ? Object.fromEntries(Object.entries(input).filter(([, value]) => value !== null)) : {};
}

function reportsFailure(result: ToolResult): boolean {
  return isRecord(result) && (result.status === "failed" || ("exit_code" in result && result.exit_code !== 0));
}
