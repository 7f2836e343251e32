import type { ModelMessage, ToolResultPart } from "ai";
import { Failure } from "../base/errors.ts";
import type { Redactor } from "../broker/redactor.ts";
import type { Context } from "../task/context.ts";
import { buildEnvelope, type Envelope, newTaskId } from "../task/envelope.ts";
import { EVENTS_VERSION } from "../task/events.ts";
import type { ToolsPlan } from "../task/plan/tools.ts";
import { checkAnswer, correction, type OutputSchema } from "../task/structured_output.ts";
import { Transcript } from "../task/transcript.ts";
import type { Tool } from "../tools/tool.ts";
import type { EmitLoopEvent } from "./events.ts";
import { instructionsFor } from "./instructions.ts";
import { type Models, routeFor } from "./model_routes.ts";
import type { ModelSettings } from "./model_settings.ts";
import { type Reply, requestReply } from "./reply.ts";
import { withRetries } from "./retries.ts";
import { runCalls, type ToolOutcome } from "./tool_calls.ts";

export interface LoopTask {
  task: string;
  tools: Tool[];
  /** The name of a profile in `llm.profiles`, in place of the run's own model. */
  model?: string;
  outputSchema?: OutputSchema;
  signal: AbortSignal;
  emit: EmitLoopEvent;
}

/** What a loop shares with its sub-loops. */
export interface Run {
  context: Context;
  plan: ToolsPlan;
  models: Models;
  /** Of them all together. */
  totals: Transcript;
}

/** One conversation with a model, from a task to an envelope. */
export class Loop {
  readonly outcomes: ToolOutcome[] = [];
  /** The text of each reply. */
  readonly said: string[] = [];
  readonly #run: Run;
  readonly #task: LoopTask;
  readonly #redactor: Redactor;
  readonly #route: ModelSettings[];
  readonly #instructions: string;
  readonly #messages: ModelMessage[];
  readonly #totals = new Transcript(() => {});
  readonly #notices = new Set<string>();
  #json?: { value: unknown };
  #stopReason = "";
  #wasCorrected = false;

  constructor(run: Run, task: LoopTask) {
    [this.#run, this.#task, this.#redactor] = [run, task, run.context.secrets.redactor];
    this.#route = routeFor(task.model, run.models);
    this.#instructions = this.#redactor.byValue.text(instructionsFor(task.tools, run.plan));
    const content = [task.task, task.outputSchema?.demand].filter(Boolean).join("\n\n");
    this.#messages = [{ role: "user", content: this.#redactor.byValue.text(content) }];
  }

  /** Never rejects, and resolves only when every tool call has ended. The caller emits `end`. */
  async run(agent: string, notices: string[] = []): Promise<Envelope> {
    const [task_id, startedAt] = [newTaskId(), performance.now()];
    this.#emit({ type: "start", version: EVENTS_VERSION, task_id, agent });
    for (const message of notices) this.#noteOnce(message);
    const failure = await this.#converse().then(() => undefined, (error: unknown) => error);
    const said = this.said.filter((text) => text.trim());
    return buildEnvelope({
      task_id,
      output_schema: this.#task.outputSchema?.label,
      text: failure ? said.join("\n\n") : said.at(-1),
      json: this.#json,
      failure: this.#redactor.error(failure),
      final_message: said.at(-1),
      stop_reason: this.#stopReason,
      usage: this.#totals.usage,
      duration_ms: performance.now() - startedAt,
      denied: this.#totals.denied,
    });
  }

  readonly #emit: EmitLoopEvent = (event) => {
    if (event.type === "usage" || event.type === "denied") this.#totals.add(event);
    this.#task.emit(event);
  };

  async #converse(): Promise<void> {
    const { tools, signal } = this.#task;
    const { max_steps, tool_repeat_limit } = this.#run.context.config;
    while (this.said.length < max_steps) {
      this.#checkBudget();
      const { calls } = await this.#nextReply();
      if (calls.length === 0) {
        if (await this.#acceptAnswer()) return;
        continue;
      }
      this.#checkBudget();
      const outcomes = await runCalls(calls, { tools, redactor: this.#redactor, signal, emit: this.#emit });
      this.#messages.push({ role: "tool", content: outcomes.map((ended) => this.#record(ended, tool_repeat_limit)) });
      signal.throwIfAborted();
    }
    throw new Failure("max_steps", `There was no answer within ${max_steps} steps: raise --max-steps if it needs more`);
  }

  #checkBudget(): void {
    const [spent = 0, limit] = [this.#run.totals.usage.total_tokens, this.#run.context.config.max_token_budget];
    if (limit === 0 || spent < limit) return;
    const message = `The run spent ${spent} tokens of its budget of ${limit}: raise --max-token-budget`;
    throw new Failure("token_budget", message);
  }

  async #nextReply(): Promise<Reply> {
    const [redactor, { signal }, tokenLimit] = [this.#redactor, this.#task, this.#run.context.config.max_token_budget];
    const onRetry = (message: string): void => this.#emit({ type: "notice", message });
    const step = this.said.length;
    const reply = redactor.byValue.json(
      await withRetries(this.#route, (settings) => this.#attempt(settings, step), { signal, redactor, onRetry }),
    );
    this.#run.totals.add({ type: "usage", usage: reply.usage });
    this.#emit({ type: "usage", usage: reply.usage });
    if (tokenLimit && !reply.usage.total_tokens) this.#noteOnce("The model reports no usage, so no token budget holds");
    this.#messages.push(...reply.messages);
    this.#stopReason = reply.finishReason;
    if (reply.finishReason === "length") {
      throw new Failure("truncated", "The model's reply was cut at its output limit: raise llm.max_output_tokens");
    }
    if (reply.finishReason === "content-filter") throw new Failure("refused", "The model refused the task");
    if (reply.finishReason === "error") throw new Failure("model_error", "The model ended its reply with an error");
    return reply;
  }

  async #attempt(settings: ModelSettings, step: number): Promise<Reply> {
    const redacting = this.#redactor.stream();
    const say = (text: string): void => {
      this.said[step] += text;
      if (text) this.#emit({ type: "text", text });
    };
    // What an attempt that broke off had said is no part of the answer.
    this.said[step] = "";
    try {
      return await requestReply(settings, {
        ...this.#task,
        instructions: this.#instructions,
        messages: this.#messages,
        onText: (text) => say(redacting.push(text)),
        onNotice: (message) => this.#noteOnce(message),
      });
    } finally {
      say(redacting.end());
      // The stream showed the patterns one line at a time.
      this.said[step] = this.#redactor.text(this.said[step]);
    }
  }

  #noteOnce(message: string): void {
    if (!this.#notices.has(message)) this.#emit({ type: "notice", message });
    this.#notices.add(message);
  }

  /** False if the model gets its one chance to mend the answer. */
  async #acceptAnswer(): Promise<boolean> {
    const answer = this.said.at(-1)!;
    const { outputSchema } = this.#task;
    if (!answer.trim()) throw new Failure("empty_result", "The model ended with no answer");
    const checked = outputSchema && await checkAnswer(outputSchema, answer);
    if (!checked?.problems) {
      this.#json = checked;
      return true;
    }
    if (this.#wasCorrected) {
      throw new Failure("schema_mismatch", `The answer does not fit the output schema: ${checked.problems.join("; ")}`);
    }
    this.#wasCorrected = true;
    this.#emit({ type: "prompt", follow_up: true });
    this.#messages.push({ role: "user", content: correction(outputSchema!, checked.problems) });
    return false;
  }

  /** A repeated call gets only a warning, since polling until something changes is a fair reason for one. */
  #record(outcome: ToolOutcome, repeatLimit: number): ToolResultPart {
    const { call: { id, name, input }, isError, text } = outcome;
    this.outcomes.push(outcome);
    const times =
      this.outcomes.filter((other) =>
        other.text === text && other.call.name === name && JSON.stringify(other.call.input) === JSON.stringify(input)
      ).length;
    const warning = repeatLimit && times > repeatLimit
      ? `\n\n[This call has given the same result ${times} times. Unless you wait for a change, try another way or answer.]`
      : "";
    const output = { type: isError ? "error-text" : "text", value: text + warning } as const;
    return { type: "tool-result", toolCallId: id, toolName: name, output };
  }
}
