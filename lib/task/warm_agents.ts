import { quote, UsageError } from "../base/errors.ts";
import { checkTask, Conversation, delegate } from "./conversation.ts";
import type { Envelope } from "./envelope.ts";
import { planAgent } from "./plan.ts";
import type { DelegateContext, DelegateRequest, TurnOptions } from "./request.ts";

const MAX_WARM_AGENTS = 16;

interface Warm {
  agent: string;
  subdirectory?: string;
  conversation: Promise<Conversation>;
  /** The end of the queue: tasks on one name take turns. */
  latest: Promise<unknown>;
}

/**
 * Delegates for a long-lived parent, and keeps the agent of each named session running until `close`. The names are
 * this process's own: a model cannot reach the user's saved sessions by guessing one.
 */
export class WarmAgents {
  readonly #context: DelegateContext;
  readonly #sessions = new Map<string, Warm>();

  constructor(context: DelegateContext) {
    this.#context = context;
  }

  /** As `delegate`. */
  async delegate({ session, ...request }: DelegateRequest, options: TurnOptions = {}): Promise<Envelope> {
    if (!session) return delegate(request, this.#context, options);
    checkTask(request.task);
    const warm = this.#sessions.get(session) ?? this.#begin(session, request);
    if (
      warm.agent !== request.agent.toLowerCase() || (request.subdirectory ?? warm.subdirectory) !== warm.subdirectory
    ) {
      throw new UsageError(
        `Cannot continue session ${quote(session)} with another agent or cwd: use a new session name`,
      );
    }
    const result = warm.latest.then(async () => (await warm.conversation).say(request, options));
    warm.latest = result.catch(() => this.#sessions.delete(session));
    return await result;
  }

  async close(): Promise<void> {
    const closing = [...this.#sessions.values()].map(async ({ conversation, latest }) => {
      await latest;
      await (await conversation.catch(() => undefined))?.close();
    });
    this.#sessions.clear();
    await Promise.all(closing);
  }

  #begin(name: string, request: DelegateRequest): Warm {
    if (this.#sessions.size >= MAX_WARM_AGENTS) {
      throw new UsageError(`Cannot keep more than ${MAX_WARM_AGENTS} sessions: continue one, or leave out session`);
    }
    const conversation = planAgent(request, request.task, this.#context).then((plan) =>
      new Conversation(plan, this.#context.ask)
    );
    const warm = {
      agent: request.agent.toLowerCase(),
      subdirectory: request.subdirectory,
      conversation,
      latest: Promise.resolve(),
    };
    this.#sessions.set(name, warm);
    return warm;
  }
}
