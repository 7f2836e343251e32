import "../runtime/message_ports.ts";
import { client, type ClientApp, RequestError } from "@agentclientprotocol/sdk";
import { Failure, hasCode, messageOf, quote } from "../base/errors.ts";
import { abortable } from "../base/waiting.ts";
import type { Extension } from "./dialect.ts";
import type { Emit } from "./events.ts";
import { fieldsOf } from "./fields.ts";
import { readTextFile, writeTextFile } from "./file_callbacks.ts";
import { MAX_OPEN_REQUESTS } from "./limits.ts";
import { decide, type PermissionRules } from "./permissions.ts";
import type { Terminals } from "./terminals.ts";
import type { UpdateReader } from "./updates.ts";

export interface CallbackContext {
  rules: PermissionRules;
  terminals: Terminals;
  updates: UpdateReader;
  extensions: Extension[];
  emit: Emit;
  isOurSession(sessionId: unknown): boolean;
  /** Aborts when the current turn is cancelled. */
  turnSignal(): AbortSignal;
}

/** The SDK client that answers all that an agent may ask of us. */
export function buildClient(context: CallbackContext): ClientApp {
  const { rules, terminals, updates, extensions, emit } = context;
  const answer = answerer(context);
  return client({ name: "mistermorph" })
    .onRequest(
      "fs/read_text_file",
      ({ params }) => answer(params, () => readTextFile(rules.policy, params), { action: "read", target: params.path }),
    )
    .onRequest(
      "fs/write_text_file",
      ({ params }) =>
        answer(params, () => (writeTextFile(rules.policy, params), {}), { action: "write", target: params.path }),
    )
    // The SDK's own parser rejects the whole request over one hyphenated kind.
    .onRequest("session/request_permission", fieldsOf, ({ params }) =>
      answer(params, async () => {
        const call = updates.toolCall(fieldsOf(params.toolCall));
        const { outcome, refusal } = await decide(call, params.options, rules, context.turnSignal());
        const target = (call.kind !== "execute" && call.paths.join(", ")) || call.title;
        if (refusal) emit({ type: "denied", action: call.kind, target, reason: refusal });
        if (refusal && rules.onlyLooks && call.kind === "switch_mode") updates.endAtPlan(fieldsOf(params.toolCall));
        return { outcome };
      }))
    .onRequest(
      "terminal/create",
      ({ params }) =>
        answer(params, async () => ({ terminalId: await terminals.create(params) }), {
          action: "execute",
          target: params.command,
        }),
    )
    .onRequest("terminal/output", ({ params }) => answer(params, () => terminals.output(params.terminalId)))
    .onRequest(
      "terminal/wait_for_exit",
      ({ params, signal }) => answer(params, () => abortable(terminals.waitForExit(params.terminalId), signal)),
    )
    .onRequest("terminal/kill", ({ params }) => answer(params, () => (terminals.kill(params.terminalId), {})))
    .onRequest("terminal/release", ({ params }) => answer(params, () => (terminals.release(params.terminalId), {})))
    .onRequest("*", ({ method, params }) => {
      const [answered] = extensions.flatMap((extension) => extension.answer?.(method, fieldsOf(params)) ?? []);
      if (!answered) throw RequestError.methodNotFound(method);
      if (Array.isArray(answered.plan)) updates.plan(answered.plan);
      return answered.reply;
    });
}

type Answer = <T>(
  params: { sessionId?: unknown },
  work: () => T | Promise<T>,
  attempt?: { action: string; target: string },
) => Promise<T>;

/** Runs a callback: checks its session, reports a refusal, and gives a failure its JSON-RPC code. */
function answerer({ emit, isOurSession }: CallbackContext): Answer {
  let open = 0;
  return async ({ sessionId }, work, attempt) => {
    try {
      if (++open > MAX_OPEN_REQUESTS) throw new Failure("busy", `More than ${MAX_OPEN_REQUESTS} requests are open`);
      if (!isOurSession(sessionId)) throw new Failure("not_found", `There is no session ${quote(sessionId)}`);
      return await work();
    } catch (error) {
      if (attempt && hasCode(error, "denied")) emit({ type: "denied", ...attempt, reason: messageOf(error) });
      if (error instanceof RequestError) throw error;
      const code = hasCode(error, "ENOENT", "not_found") ? -32002 : error instanceof Failure ? -32602 : -32603;
      throw new RequestError(code, messageOf(error));
    } finally {
      open--;
    }
  };
}
