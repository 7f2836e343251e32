import type { AskPermission } from "../acp/permissions.ts";
import type { Context } from "./context.ts";
import { Conversation } from "./conversation.ts";
import type { Copies } from "./copies.ts";
import { type Envelope, firstLine } from "./envelope.ts";
import type { Plan } from "./plan/plan.ts";
import type { TurnOptions } from "./turn.ts";

export interface RunOptions extends TurnOptions {
  /** Without it, `permissions: ask` refuses. */
  ask?: AskPermission;
  /** For one task of many: the copies that they share a snapshot in, its name, and where its result goes. */
  batch?: { copies: Copies; id: string; save(envelope: Envelope): void };
}

/**
 * Hands one task to an agent: one process, one session, one turn. Whatever becomes of the agent, the result is an
 * envelope and no process is left. It rejects only if no copy can be made, or the result cannot be saved.
 */
export async function run(
  plan: Plan,
  context: Context,
  { ask, batch, input, signal, onEvent }: RunOptions = {},
): Promise<Envelope> {
  const converse = (plan: Plan, options: TurnOptions): Promise<Envelope> =>
    new Conversation(plan, context, ask).say(plan, { ...options, input, isLast: true });
  if (!plan.checkout) {
    const envelope = await converse(plan, { signal, onEvent });
    batch?.save(envelope);
    return envelope;
  }
  const { Copies } = await import("./copies.ts");
  await using own = batch ? undefined : new Copies(context, (message) => onEvent?.({ type: "notice", message }));
  const envelope = await (batch?.copies ?? own!).work(plan, {
    label: firstLine(context.secrets.redactor.text(batch?.id ?? plan.asked.task ?? "")),
    // The task ends only once its patch is made.
    run: (moved) => converse(moved, { signal, onEvent: (event) => event.type !== "end" && onEvent?.(event) }),
    save: batch?.save,
  });
  onEvent?.({ type: "end", envelope });
  return envelope;
}
