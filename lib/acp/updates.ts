// Read by hand, not with a schema: this is the hot path, and an update with one odd field is still worth having.
import { isRecord } from "../base/records.ts";
import type { Extension } from "./dialect.ts";
import type { Emit, Usage } from "./events.ts";
import { fieldsOf, itemsOf, wordOf } from "./fields.ts";

const MAX_OPEN_TOOL_CALLS = 1000;
const PATH_INPUTS = ["file_path", "filePath", "filepath", "notebook_path", "path"];

type Fields = Record<string, unknown>;

/** All that is known of a call: agents spread it over several updates and the permission request. */
export interface ToolCall {
  id: string;
  title: string;
  kind: string;
  status: string;
  /** The shell command, where the agent gave one beside the title. */
  command: string;
  paths: string[];
}

const textOr = (value: unknown, fallback = ""): string => typeof value === "string" && value ? value : fallback;
const numberOf = (value: unknown): number | undefined => typeof value === "number" ? value : undefined;

/** Turns `session/update` notifications into events. */
export class UpdateReader {
  modelFailed = false;
  endedAtPlan = false;
  /** An agent that reports a failed model gives the reason as its last text. */
  lastText = "";
  /** The names of the commands that the agent has advertised. */
  commands?: string[];
  readonly #calls = new Map<string, ToolCall>();
  readonly #emit: Emit;
  readonly #extensions: Extension[];

  constructor(emit: Emit, extensions: Extension[]) {
    [this.#emit, this.#extensions] = [emit, extensions];
  }

  read(update: Fields): void {
    switch (update.sessionUpdate) {
      case "agent_message_chunk": {
        if (update._meta) this.#retractIfTold(update._meta);
        const text = contentText(update.content);
        if (text.trim()) this.lastText = text;
        return text ? this.#emit({ type: "text", text, message_id: textOr(update.messageId) || undefined }) : undefined;
      }
      case "agent_thought_chunk":
        if (update._meta) this.#retractIfTold(update._meta);
        return this.#emit({ type: "thought", text: contentText(update.content) });
      case "tool_call":
      case "tool_call_update":
        return void this.toolCall(update);
      case "plan":
        return this.plan(update.entries);
      case "usage_update":
        return this.#emit({ type: "usage", usage: contextUsage(update) });
      case "notice":
        return this.#emit({
          type: "notice",
          message: [update.title, update.description].map(wordOf).filter(Boolean).join(": "),
        });
      case "available_commands_update":
        this.commands = itemsOf(update.availableCommands).map(({ name }) => wordOf(name));
        return;
      case "session_info_update":
        this.modelFailed ||= this.#extensions.some((extension) => extension.reportsModelFailure?.(update));
    }
  }

  plan(entries: unknown): void {
    const steps = itemsOf(entries).map((entry) => ({ content: textOr(entry.content), status: textOr(entry.status) }));
    this.#emit({ type: "plan", entries: steps });
  }

  /** An agent that was only to plan shows its plan when it asks to go on. That is its answer. */
  endAtPlan(request: Fields): void {
    const text = toolOutput(request) || textOr(fieldsOf(request.rawInput).plan);
    this.endedAtPlan = true;
    if (text.trim()) this.#emit({ type: "text", text: `${this.lastText && "\n\n"}${text}` });
  }

  /** Forgets how the last turn ended. */
  beginTurn(): void {
    [this.modelFailed, this.endedAtPlan, this.lastText] = [false, false, ""];
  }

  /** Merges `fields` into what is known of their call. */
  toolCall(fields: Fields): ToolCall {
    const id = textOr(fields.toolCallId);
    const known = this.#calls.get(id);
    const paths = pathsOf(fields);
    const call = {
      id,
      title: textOr(fields.title, known?.title),
      kind: textOr(fields.kind, known?.kind ?? "other").replaceAll("-", "_"),
      status: textOr(fields.status, known?.status ?? "pending").replaceAll("-", "_"),
      command: [fieldsOf(fields.rawInput).command ?? known?.command].flat().map(wordOf).join(" "),
      paths: paths.length ? paths : known?.paths ?? [],
    };
    if (id) this.#calls.set(id, call);
    if (this.#calls.size > MAX_OPEN_TOOL_CALLS) this.#calls.delete(this.#calls.keys().next().value!);
    const output = toolOutput(fields);
    if (output && known) this.#emit({ type: "tool_output", id, text: output });
    if (call.title !== known?.title || call.status !== known.status) {
      this.#emit({ type: "tool_call", id, title: call.title, kind: call.kind, status: call.status, started: !known });
    }
    if (output && !known) this.#emit({ type: "tool_output", id, text: output });
    return call;
  }

  #retractIfTold(meta: unknown): void {
    if (this.#extensions.some((extension) => extension.restartsMessage?.(fieldsOf(meta)))) {
      this.#emit({ type: "retract" });
    }
  }
}

/** The text of a content block. Some adapters send an array of blocks, or bare text. */
function contentText(content: unknown): string {
  if (Array.isArray(content)) return content.map((block) => textOr(fieldsOf(block).text)).join("");
  return textOr(isRecord(content) ? content.text : content);
}

function toolOutput(fields: Fields): string {
  const streamed = textOr(fieldsOf(fieldsOf(fields._meta).terminal_output_delta).data);
  return streamed + itemsOf(fields.content).map((item) => contentText(item.content)).join("");
}

function pathsOf(fields: Fields): string[] {
  const input = fieldsOf(fields.rawInput);
  const named = [...itemsOf(fields.locations), ...itemsOf(fields.content)].map((item) => item.path);
  return [...new Set([...named, ...PATH_INPUTS.map((key) => input[key])].map((path) => textOr(path)).filter(Boolean))];
}

function contextUsage(update: Fields): Usage {
  const { amount, currency } = fieldsOf(update.cost);
  const cost = typeof amount === "number" ? { amount, currency: textOr(currency, "USD") } : undefined;
  return { context_used: numberOf(update.used), context_size: numberOf(update.size), cost };
}

/** The tokens in the reply to a prompt. */
export function tokenUsage(reply: Fields): Usage {
  const usage = fieldsOf(reply.usage);
  return {
    input_tokens: numberOf(usage.inputTokens),
    output_tokens: numberOf(usage.outputTokens),
    total_tokens: numberOf(usage.totalTokens),
    cached_tokens: numberOf(usage.cachedReadTokens),
  };
}
