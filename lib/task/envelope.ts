import type { Usage } from "../acp/events.ts";
import { errorCodeOf, messageOf } from "../base/errors.ts";
import type { Denial } from "../sandbox/sandbox.ts";

const MAX_SUMMARY_LENGTH = 160;

/** The result of one task, whatever became of it. Unused strings are empty. */
export interface Envelope {
  task_id: string;
  status: "done" | "failed";
  summary: string;
  output_kind: "text" | "json";
  output_schema: string;
  /** All that the agent said, or with `output_kind: "json"` the value that it gave. */
  output: unknown;
  error: string;
  final_message: string;
  error_code: string;
  stop_reason: string;
  usage: Usage;
  duration_ms: number;
  denied: Denial[];
  /** The backend that confined the agent; `off`, or `remote` for a process that is not ours; empty if none started. */
  sandbox: string;
  /** These two are there for a task that ran in a copy. */
  patch?: string;
  worktree?: {
    /** The commit that was checked out. */
    head: string;
    files: number;
    added: number;
    removed: number;
    /** The copy, if it holds changes that the patch lacks. */
    kept: string;
    patch_file?: string;
  };
}

export interface Outcome extends
  Partial<
    Pick<
      Envelope,
      "task_id" | "output_schema" | "final_message" | "stop_reason" | "usage" | "duration_ms" | "denied" | "sandbox"
    >
  > {
  text?: string;
  /** The structured output, when one was asked for and it fits. */
  json?: { value: unknown };
  /** What was thrown, if the task failed. */
  failure?: unknown;
}

export function newTaskId(): string {
  return `sub_${crypto.randomUUID()}`;
}

export function buildEnvelope({ text = "", json, failure, ...known }: Outcome): Envelope {
  const failed = failure !== undefined;
  const structured = failed ? undefined : json;
  const error = failed ? messageOf(failure) : "";
  return {
    task_id: known.task_id ?? newTaskId(),
    status: failed ? "failed" : "done",
    summary: structured ? "subtask completed with structured output" : firstLine(error || text) || "subtask completed",
    output_kind: structured ? "json" : "text",
    output_schema: known.output_schema ?? "",
    output: structured ? structured.value : text,
    error,
    final_message: known.final_message ?? "",
    error_code: failed ? errorCodeOf(failure) : "",
    stop_reason: known.stop_reason ?? "",
    usage: known.usage ?? {},
    duration_ms: Math.round(known.duration_ms ?? 0),
    denied: known.denied ?? [],
    sandbox: known.sandbox ?? "",
  };
}

/** The envelope of a task that ended, and then lost something. What it did give stays. */
export function withFailure(envelope: Envelope, failure: unknown): Envelope {
  if (envelope.status === "failed") return { ...envelope, error: `${envelope.error}\n${messageOf(failure)}` };
  const { status, summary, error, error_code } = buildEnvelope({ failure });
  return { ...envelope, status, summary, error, error_code };
}

/** The first line that is not blank, cut to the length of a summary. */
export function firstLine(text: string): string {
  const [line = ""] = text.trimStart().slice(0, 2 * MAX_SUMMARY_LENGTH).split("\n");
  return [...line].slice(0, MAX_SUMMARY_LENGTH).join("").trimEnd();
}
