import { setImmediate } from "node:timers/promises";
import type { AskPermission } from "../acp/permissions.ts";
import { Failure, quote, UsageError } from "../base/errors.ts";
import { MIB } from "../base/text.ts";
import type { Denial } from "../sandbox/sandbox.ts";
import { type Envelope, firstLine } from "./envelope.ts";
import type { RunEvent } from "./events.ts";
import { type Plan, planAgent, sessionToResume } from "./plan.ts";
import type { DelegateContext, DelegateRequest, TurnOptions, TurnRequest } from "./request.ts";
import { type RunningAgent, startAgent } from "./running_agent.ts";
import { Turn } from "./turn.ts";

export const MAX_TASK_LENGTH = 16 * MIB;

/**
 * Hands one task to an agent: one process, one session, one turn. A bad request throws a `UsageError` before anything
 * starts. After that, whatever becomes of the agent, the result is an envelope and no process is left.
 */
export async function delegate(
  request: DelegateRequest,
  context: DelegateContext,
  options: TurnOptions = {},
): Promise<Envelope> {
  checkTask(request.task);
  const conversation = new Conversation(await planAgent(request, request.task, context), context.ask);
  return conversation.say(request, { ...options, isLast: true });
}

export function checkTask(task: string): void {
  if (!task.trim()) throw new UsageError("The task is empty: say what the agent should do");
  if (task.length > MAX_TASK_LENGTH) {
    throw new UsageError(`The task is over ${MAX_TASK_LENGTH} characters: put the bulk in a file`);
  }
}

/** Any number of tasks, one at a time, to one agent. It starts with the first task and stays warm until `close`. */
export class Conversation {
  readonly #plan: Plan;
  readonly #ask?: AskPermission;
  #agent?: RunningAgent;
  #turn?: Turn;
  #release?: () => void;
  #isOpen = false;
  #isOver = false;
  #hasBegun = false;

  constructor(plan: Plan, ask?: AskPermission) {
    this.#plan = plan;
    this.#ask = ask;
  }

  /** Whether the agent is gone, and with it what it remembered. */
  get isOver(): boolean {
    return this.#isOver;
  }

  /** Whether the agent has taken a prompt, so that there is something to remember. */
  get hasBegun(): boolean {
    return this.#hasBegun;
  }

  /** Never rejects. With `isLast`, or when the agent can take no more, the conversation is closed first. */
  async say(
    request: TurnRequest,
    { isLast = false, ...options }: TurnOptions & { isLast?: boolean } = {},
  ): Promise<Envelope> {
    const turn = this.#turn = new Turn(request, this.#plan, options);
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
      await turn.run(agent, this.#hasBegun ? "" : this.#plan.skills.catalogue, isLast);
    });
    turn.watchdog.stop();
    await attempt(() =>
      this.#save({ task: firstLine(this.#plan.redactor.text(request.task)), status: failure ? "failed" : "done" })
    );
    if (isLast || !this.#isOpen || !this.#agent?.connection.usable) {
      await attempt(async () => (await this.close()).forEach((undone) => turn.emit({ type: "denied", ...undone })));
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
    const { profile, saved, skills } = this.#plan;
    const { signal } = turn.watchdog;
    if (!this.#agent) {
      for (const { path, message } of skills.warnings) turn.emit({ type: "notice", message: `${path}: ${message}` });
      this.#release = await saved?.hold(
        () => this.#turn?.watchdog.abort(new Failure("cancelled", "Cancelled by `acp sessions cancel`")),
        {
          signal,
          onWait: () =>
            turn.emit({ type: "notice", message: `Waiting for the run that is using session ${quote(saved.name)}` }),
        },
      );
      const ask = this.#ask;
      this.#agent = await startAgent(this.#plan, sessionToResume(this.#plan), {
        emit: (event) => this.#hear(event),
        onActivity: () => this.#turn?.watchdog.touch(),
        ask: ask && ((call, signal) => this.#turn?.watchdog.excuse(ask(call, signal)) ?? Promise.resolve(false)),
      }, signal);
    }
    turn.watchdog.watchForStall(profile.idleTimeoutMs);
    if (this.#isOpen) return this.#agent;
    await this.#agent.session.open(signal);
    this.#isOpen = true;
    if (saved && !this.#agent.session.restoreMethod) {
      turn.emit({
        type: "notice",
        message: `Agent ${quote(profile.name)} cannot restore sessions, so a later run cannot continue this one`,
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
    const { saved, profile } = this.#plan;
    const sessionId = this.#agent?.connection.sessionId;
    if (!this.#release || !this.#hasBegun || !sessionId) return;
    saved?.save({ agent: profile.name, cwd: profile.cwd, session_id: sessionId }, turn);
  }
}
