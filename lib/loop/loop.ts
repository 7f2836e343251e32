import type { ModelMessage, ToolSet } from "ai";
import { Failure } from "../base/errors.ts";
import type { Redactor } from "../broker/redactor.ts";
import { buildEnvelope, type Envelope, newTaskId } from "../task/envelope.ts";
import { EVENTS_VERSION } from "../task/events.ts";
import { checkAnswer, correction, type OutputSchema } from "../task/structured_output.ts";
import { Transcript } from "../task/transcript.ts";
import type { Tool } from "../tools/tool.ts";
import type { EmitLoopEvent } from "./events.ts";
import type { ModelSettings } from "./model_settings.ts";
import { offer, type Reply, requestReply } from "./reply.ts";
import { withRetries } from "./retries.ts";
import { runCalls, type ToolOutcome } from "./tool_calls.ts";

export interface LoopTask {
  task: string;
  tools: Tool[];
  /** The name of a profile in `llm.profiles`, in place of the run's own model. */
  model?: string;
  outputSchema?: OutputSchema;
  /** To be shown once the loop has started. */
  notices?: string[];
  signal: AbortSignal;
  emit: EmitLoopEvent;
}

export interface LoopSetting {
  /** What the events call this loop. */
  name: string;
  route: ModelSettings[];
  instructions: string;
  redactor: Redactor;
  maxSteps: number;
  /** 0 means none. */
  repeatLimit: number;
  /** For the run and its sub-loops together. 0 means none. */
  tokenLimit: number;
  runTotals: Transcript;
}

/** One conversation with a model, from a task to an envelope. */
export class Loop {
  readonly id = newTaskId();
  readonly outcomes: ToolOutcome[] = [];
  steps = 0;
  readonly #task: LoopTask;
  readonly #setting: LoopSetting;
  readonly #offered: ToolSet;
  readonly #messages: ModelMessage[];
  readonly #totals = new Transcript(() => {});
  /** The text of each reply. */
  readonly #said: string[] = [];
  readonly #notices = new Set<string>();
  #json?: { value: unknown };
  #stopReason = "";
  #wasCorrected = false;

  constructor(task: LoopTask, setting: LoopSetting) {
    this.#task = task;
    this.#setting = setting;
    this.#offered = offer(task.tools);
    const content = [task.task, task.outputSchema?.demand].filter(Boolean).join("\n\n");
    this.#messages = [{ role: "user", content: setting.redactor.byValue.text(content) }];
  }

  /** Never rejects, and resolves only when every tool call has ended. The caller emits `end`. */
  async run(): Promise<Envelope> {
    const startedAt = performance.now();
    this.#emit({ type: "start", version: EVENTS_VERSION, task_id: this.id, agent: this.#setting.name });
    for (const message of this.#task.notices ?? []) this.#noteOnce(message);
    const failure = await this.#converse().then(() => undefined, (error: unknown) => error);
    const said = this.#said.filter((text) => text.trim());
    return buildEnvelope({
      task_id: this.id,
      output_schema: this.#task.outputSchema?.label,
      text: failure ? said.join("\n\n") : said.at(-1),
      json: this.#json,
      failure: this.#setting.redactor.error(failure),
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
    const { maxSteps, redactor } = this.#setting;
    while (this.steps < maxSteps) {
      this.#checkBudget();
      const { calls } = await this.#nextReply();
      if (calls.length === 0) {
        if (await this.#acceptAnswer()) return;
        continue;
      }
      this.#checkBudget();
      this.#addResults(await runCalls(calls, { tools, redactor, signal, emit: this.#emit }));
      signal.throwIfAborted();
    }
    throw new Failure("max_steps", `There was no answer within ${maxSteps} steps: raise --max-steps if it needs more`);
  }

  #checkBudget(): void {
    const { tokenLimit: limit, runTotals: { usage: { total_tokens: spent = 0 } } } = this.#setting;
    if (limit === 0 || spent < limit) return;
    throw new Failure(
      "token_budget",
      `The run spent ${spent} tokens of its budget of ${limit}: raise --max-token-budget`,
    );
  }

  async #nextReply(): Promise<Reply> {
    const { route, redactor, tokenLimit, runTotals } = this.#setting;
    const onRetry = (message: string): void => this.#emit({ type: "notice", message });
    this.steps++;
    const reply = redactor.byValue.json(
      await withRetries(route, (settings) => this.#attempt(settings), { signal: this.#task.signal, redactor, onRetry }),
    );
    runTotals.add({ type: "usage", usage: reply.usage });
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

  async #attempt(settings: ModelSettings): Promise<Reply> {
    const { instructions, redactor } = this.#setting;
    const step = this.steps - 1;
    const redacting = redactor.stream();
    const say = (text: string): void => {
      this.#said[step] += text;
      if (text) this.#emit({ type: "text", text });
    };
    // What an attempt that broke off had said is no part of the answer.
    this.#said[step] = "";
    try {
      return await requestReply(settings, {
        instructions,
        messages: this.#messages,
        tools: this.#offered,
        signal: this.#task.signal,
        onText: (text) => say(redacting.push(text)),
        onNotice: (message) => this.#noteOnce(message),
      });
    } finally {
      say(redacting.end());
      // The stream showed the patterns one line at a time.
      this.#said[step] = redactor.text(this.#said[step]);
    }
  }

  #noteOnce(message: string): void {
    if (!this.#notices.has(message)) this.#emit({ type: "notice", message });
    this.#notices.add(message);
  }

  /** False if the model gets its one chance to mend the answer. */
  async #acceptAnswer(): Promise<boolean> {
    const answer = this.#said.at(-1)!;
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

  #addResults(outcomes: ToolOutcome[]): void {
    const content = outcomes.map((outcome) => {
      const { call, isError, text } = outcome;
      this.outcomes.push(outcome);
      const output = {
        type: isError ? "error-text" as const : "text" as const,
        value: text + this.#repeatWarning(outcome),
      };
      return { type: "tool-result" as const, toolCallId: call.id, toolName: call.name, output };
    });
    this.#messages.push({ role: "tool", content });
  }

  /** Only a warning, since polling until something changes is a fair reason to repeat a call. */
  #repeatWarning({ call, text }: ToolOutcome): string {
    const { repeatLimit } = this.#setting;
    const times = this.outcomes.filter((other) =>
      other.text === text && other.call.name === call.name &&
      JSON.stringify(other.call.input) === JSON.stringify(call.input)
    ).length;
    if (repeatLimit === 0 || times <= repeatLimit) return "";
    return `\n\n[This call has given the same result ${times} times. Unless you wait for a change, try another way or answer.]`;
  }
}
