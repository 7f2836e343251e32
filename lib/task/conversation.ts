import { setImmediate } from "node:timers/promises";
import type { AskPermission } from "../acp/permissions.ts";
import { Failure, quote } from "../base/errors.ts";
import { failureAmong } from "../guard/undoing.ts";
import type { Denial } from "../sandbox/sandbox.ts";
import type { Context } from "./context.ts";
import { type Envelope, firstLine } from "./envelope.ts";
import type { RunEvent } from "./events.ts";
import { noticesOf } from "./notices.ts";
import type { Plan } from "./plan/plan.ts";
import { type RunningAgent, startAgent } from "./running_agent.ts";
import { SavedSession } from "./saved_sessions.ts";
import { Turn, type TurnOptions } from "./turn.ts";

/** Any number of tasks, one at a time, to one agent. It starts with the first task and stays warm until `close`. */
export class Conversation {
  readonly #plan: Plan;
  readonly #context: Context;
  readonly #ask?: AskPermission;
  readonly #saved?: SavedSession;
  #agent?: RunningAgent;
  #turn?: Turn;
  #release?: () => void;
  #isOpen = false;
  #isOver = false;
  #hasBegun = false;
  #isBriefed = false;

  constructor(plan: Plan, context: Context, ask?: AskPermission) {
    [this.#plan, this.#context, this.#ask] = [plan, context, ask];
    if (plan.session) this.#saved = new SavedSession(context.config, plan.session);
  }

  /** Whether the agent is gone, and with it what it remembered. */
  get isOver(): boolean {
    return this.#isOver;
  }

  /** Whether the agent has taken a prompt, so that there is something to remember. */
  get hasBegun(): boolean {
    return this.#hasBegun;
  }

  /**
   * Never rejects. Of `next` only the text, the schema and the deadline count: the agent's rights are the first plan's.
   * With `isLast`, or when the agent can take no more, the conversation is closed first.
   */
  async say(
    next: Plan,
    { isLast = false, ...options }: TurnOptions & { isLast?: boolean } = {},
  ): Promise<Envelope> {
    const { redactor } = this.#context.secrets;
    const turn = this.#turn = new Turn(next, redactor, options);
    let failure: unknown;
    const attempt = async (step: () => unknown): Promise<void> => {
      try {
        await step();
      } catch (error) {
        failure ??= error;
      }
    };
    await attempt(async () => {
      if (this.#isOver) {
        throw new Failure("session_lost", "The agent of this conversation has ended, and its context with it");
      }
      const agent = await this.#ready(turn);
      if (options.takesCommands && await turn.isCommandOf(agent)) return turn.runCommand(agent);
      await turn.run(agent, this.#isBriefed ? "" : agent.preamble, isLast)
        .finally(() => this.#isBriefed = this.#hasBegun);
    });
    turn.watchdog.stop();
    await attempt(() =>
      this.#save({ task: firstLine(redactor.text(next.asked.task ?? "")), status: failure ? "failed" : "done" })
    );
    if (isLast || !this.#isOpen || !this.#agent?.connection.usable) {
      await attempt(async () => {
        const denials = await this.close();
        for (const undone of denials) turn.emit({ type: "denied", ...undone });
        failure ??= failureAmong(denials);
      });
    }
    // Finishing brings the whole text into memory. Tasks that end together do so one by one, each saved before the next.
    await setImmediate();
    this.#turn = undefined;
    return turn.finish(this.#agent?.sandboxName ?? "", failure);
  }

  /** Ends the agent. Resolves to the changes of its that had to be undone. */
  async close(): Promise<Denial[]> {
    if (this.#isOver) return [];
    this.#isOver = true;
    try {
      return await this.#agent?.stop() ?? [];
    } finally {
      this.#release?.();
      this.#release = undefined;
    }
  }

  async #ready(turn: Turn): Promise<RunningAgent> {
    const plan = this.#plan;
    const { signal } = turn.watchdog;
    if (!this.#agent) {
      for (const message of noticesOf(plan)) turn.emit({ type: "notice", message });
      const saved = this.#saved;
      this.#release = await saved?.hold(
        () => this.#turn?.watchdog.abort(new Failure("cancelled", "Cancelled by `acp sessions cancel`")),
        {
          signal,
          onWait: () =>
            turn.emit({ type: "notice", message: `Waiting for the run that is using session ${quote(saved.name)}` }),
        },
      );
      const ask = this.#ask;
      this.#agent = await startAgent(plan, this.#context, {
        signal,
        saved: saved && { stateFolder: saved.agentState, sessionId: saved.idFor(plan) },
        emit: (event) => this.#hear(event),
        onActivity: () => this.#turn?.watchdog.touch(),
        ask: ask && ((call, signal) => this.#turn?.watchdog.excuse(ask(call, signal)) ?? Promise.resolve(false)),
      });
    }
    turn.watchdog.watchForStall(plan.idleTimeoutMs);
    if (this.#isOpen) return this.#agent;
    await this.#agent.session.open(signal);
    this.#isOpen = true;
    if (this.#saved && !this.#agent.session.restoreMethod) {
      turn.emit({
        type: "notice",
        message: `Agent ${quote(plan.agent)} cannot restore sessions, so a later run cannot continue this one`,
      });
    }
    return this.#agent;
  }

  #hear(event: RunEvent): void {
    this.#turn?.emit(event);
    if (this.#hasBegun || event.type === "notice" || event.type === "log") return;
    this.#hasBegun = true;
    // Saved at once, so that the conversation survives a kill in its first turn.
    try {
      this.#save();
    } catch (cause) {
      this.#turn?.watchdog.abort(cause);
    }
  }

  #save(turn?: { task: string; status: string }): void {
    const { agent, cwd } = this.#plan;
    const sessionId = this.#agent?.connection.sessionId;
    if (!this.#release || !this.#hasBegun || !sessionId) return;
    this.#saved?.save({ agent, cwd, session_id: sessionId }, turn);
  }
}
