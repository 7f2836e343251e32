import { Failure } from "../base/errors.ts";
import { abortable } from "../base/waiting.ts";
import type { Redactor } from "../broker/redactor.ts";
import { paragraphs } from "./briefing.ts";
import { buildEnvelope, type Envelope, newTaskId } from "./envelope.ts";
import { EVENTS_VERSION, type RunEvent } from "./events.ts";
import { type Plan, withInput } from "./plan/plan.ts";
import { redactingEvents } from "./redacted_events.ts";
import type { RunningAgent } from "./running_agent.ts";
import { checkAnswer, correction } from "./structured_output.ts";
import { Transcript } from "./transcript.ts";
import { Watchdog } from "./watchdog.ts";

const CODE_BY_STOP_REASON = new Map([
  ["refusal", "refused"],
  ["cancelled", "cancelled"],
  ["max_tokens", "truncated"],
  ["max_turn_requests", "truncated"],
  ["max_turns", "truncated"],
]);

export interface TurnOptions {
  signal?: AbortSignal;
  /** A person types the tasks, so one that starts with a command of the agent's is that command. */
  takesCommands?: boolean;
  onEvent?(event: RunEvent): void;
  /** Text that follows the task, and may still be on its way. It is no part of the plan, so it loads no skill. */
  input?: Promise<string>;
}

/** One task put to an agent: its deadline, what was said, and the verdict. */
export class Turn {
  readonly watchdog: Watchdog;
  readonly #id = newTaskId();
  readonly #startedAt = performance.now();
  readonly #plan: Plan;
  readonly #transcript: Transcript;
  readonly #redactor: Redactor;
  readonly #onEvent?: (event: RunEvent) => void;
  readonly #input?: Promise<string>;
  #stopReason = "";
  #json?: { value: unknown };

  constructor(plan: Plan, redactor: Redactor, { signal, onEvent, input }: TurnOptions) {
    this.#input = input;
    this.#plan = plan;
    this.#redactor = redactor;
    this.#onEvent = onEvent && redactingEvents(redactor, onEvent);
    this.watchdog = new Watchdog(plan.timeoutMs, signal);
    this.#transcript = new Transcript((failure) => this.watchdog.abort(failure));
    this.emit({ type: "start", version: EVENTS_VERSION, task_id: this.#id, agent: plan.agent });
  }

  emit(event: RunEvent): void {
    // The transcript cuts a long refusal short, and half a secret is no longer found.
    this.#transcript.add(event.type === "denied" ? this.#redactor.json(event) : event);
    this.#onEvent?.(event);
  }

  /** Whether the task starts with the name of a command that the agent advertises. */
  async isCommandOf({ connection }: RunningAgent): Promise<boolean> {
    const name = /^\/(\S+)/.exec(this.#plan.asked.task ?? "")?.[1];
    if (name === undefined) return false;
    return (await connection.commands(this.watchdog.signal)).some((command) => command.split(" ")[0] === name);
  }

  /** A command stands alone, and may end with nothing to say. */
  async runCommand(agent: RunningAgent): Promise<void> {
    await this.#prompt(agent, [this.#plan.asked.task!], false);
    await agent.connection.settle(this.watchdog.signal);
    this.#judgeStopReason();
  }

  /** Puts the task to the agent, and throws the `Failure` that the answer amounts to, if it is not a good one. */
  async run(agent: RunningAgent, preamble: string, isLast: boolean): Promise<void> {
    const { asked, outputSchema } = this.#plan;
    const { signal } = this.watchdog;
    const task = withInput(asked.task ?? "", this.#input && await this.watchdog.excuse(abortable(this.#input, signal)));
    const problems = async (): Promise<string[] | undefined> =>
      outputSchema && this.#stopReason === "end_turn"
        ? (await checkAnswer(outputSchema, this.#finalMessage)).problems
        : undefined;
    const ours = paragraphs(preamble, outputSchema?.demand);
    // Some agents join the blocks, and some look for a command in the last alone.
    const text = agent.session.looksLikeCommand(task, !ours) ? `Task: ${task}` : task;
    await this.#prompt(agent, [ours && `${ours}\n\n`, text].filter(Boolean), false);
    // The rest of the JSON may still be on its way.
    if (await problems()) await agent.connection.settle(signal);
    const toMend = agent.connection.usable ? await problems() : undefined;
    if (toMend) await this.#prompt(agent, [correction(outputSchema!, toMend)], true);
    if (isLast) agent.connection.endInput();
    await agent.connection.settle(signal);
    signal.throwIfAborted();
    await this.#judge();
  }

  finish(sandbox: string, failure: unknown): Envelope {
    const { text, usage, denied } = this.#transcript;
    const envelope = buildEnvelope({
      task_id: this.#id,
      output_schema: this.#plan.outputSchema?.label,
      text: this.#redactor.text(text),
      json: this.#json,
      failure: failure && this.#redactor.error(failure),
      final_message: this.#finalMessage,
      stop_reason: this.#redactor.text(this.#stopReason),
      usage,
      duration_ms: performance.now() - this.#startedAt,
      denied,
      sandbox,
    });
    this.#onEvent?.({ type: "end", envelope });
    return envelope;
  }

  get #finalMessage(): string {
    return this.#transcript.finalMessage(this.#redactor);
  }

  async #prompt({ session }: RunningAgent, texts: string[], isFollowUp: boolean): Promise<void> {
    this.#stopReason = "";
    this.emit({ type: "prompt", follow_up: isFollowUp });
    this.#stopReason = await session.prompt(this.#redactor.byValue.json(texts), this.watchdog.signal);
  }

  /** Some agents answer a refusal by cancelling their turn, and some by ending it in silence. */
  get #afterRefusal(): string {
    const last = this.#transcript.denied.at(-1);
    return last ? `, after a refusal: ${last.reason}` : "";
  }

  #judgeStopReason(): void {
    if (this.#stopReason === "end_turn") return;
    const code = CODE_BY_STOP_REASON.get(this.#stopReason) ?? "agent_error";
    throw new Failure(code, `acp stop reason: ${this.#stopReason}${this.#afterRefusal}`);
  }

  async #judge(): Promise<void> {
    this.#judgeStopReason();
    const finalMessage = this.#finalMessage;
    if (!finalMessage.trim() && this.#transcript.completedToolCalls === 0) {
      const message = `The agent ended its turn with no text and no completed tool call${this.#afterRefusal}`;
      throw new Failure("empty_result", message);
    }
    const checked = this.#plan.outputSchema && await checkAnswer(this.#plan.outputSchema, finalMessage);
    if (checked?.problems) {
      throw new Failure("schema_mismatch", `The answer does not fit the output schema: ${checked.problems.join("; ")}`);
    }
    this.#json = checked;
  }
}
