import type { AskPermission } from "../acp/permissions.ts";
import { quote, UsageError } from "../base/errors.ts";
import type { Denial } from "../sandbox/sandbox.ts";
import type { Context } from "./context.ts";
import { Conversation } from "./conversation.ts";
import type { Envelope } from "./envelope.ts";
import { type Parent, plan } from "./plan/plan.ts";
import { run } from "./run.ts";
import type { Task } from "./schema.ts";
import type { TurnOptions } from "./turn.ts";

const MAX_WARM_AGENTS = 16;

interface Warm {
  first: Task;
  conversation?: Conversation;
  /** The end of the queue: tasks on one name take turns. */
  latest: Promise<unknown>;
}

/**
 * Delegates for a long-lived parent, and keeps the agent of each named session running until `close`. The names are
 * this process's own: a model cannot reach the user's saved sessions by guessing one.
 */
export class WarmAgents {
  readonly #context: Context;
  readonly #ask?: AskPermission;
  readonly #sessions = new Map<string, Warm>();

  constructor(context: Context, ask?: AskPermission) {
    [this.#context, this.#ask] = [context, ask];
  }

  async delegate({ session, ...task }: Task, parent: Parent, options: TurnOptions): Promise<Envelope> {
    const [context, ask] = [this.#context, this.#ask];
    if (!session) return run(await plan(task, context, parent), context, { ...options, ask });
    const warm = this.#sessions.getOrInsertComputed(session, () => this.#begin(task));
    const { agent, subdirectory } = warm.first;
    if (task.agent !== agent || (task.subdirectory || subdirectory) !== subdirectory) {
      throw new UsageError(
        `Cannot continue session ${quote(session)} with another agent or cwd: use a new session name`,
      );
    }
    const result = warm.latest.then(async () => {
      const next = await plan({ ...task, subdirectory }, context, parent);
      return (warm.conversation ??= new Conversation(next, context, ask)).say(next, options);
    });
    // A first task that was refused leaves the name free, unless another waits for it.
    const latest: Promise<unknown> = warm.latest = result.catch(() => {
      if (!warm.conversation && warm.latest === latest) this.#sessions.delete(session);
    });
    return await result;
  }

  /** Resolves to the changes of theirs that had to be undone. */
  async close(): Promise<Denial[]> {
    const closing = [...this.#sessions.values()].map((warm) => warm.latest.then(() => warm.conversation?.close()));
    this.#sessions.clear();
    return (await Promise.all(closing)).flatMap((denials) => denials ?? []);
  }

  #begin(first: Task): Warm {
    if (this.#sessions.size < MAX_WARM_AGENTS) return { first, latest: Promise.resolve() };
    throw new UsageError(`Cannot keep more than ${MAX_WARM_AGENTS} sessions: continue one, or leave out session`);
  }
}
