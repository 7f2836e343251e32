import type { ClientConnection } from "@agentclientprotocol/sdk";
import { Failure, messageOf } from "../base/errors.ts";
import { isRecord } from "../base/records.ts";
import { abortable, settlesWithin } from "../base/waiting.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { Extension } from "./dialect.ts";
import type { AgentEvent, Emit } from "./events.ts";
import { fieldsOf } from "./fields.ts";
import { Inbox } from "./inbox.ts";
import type { Link, Message } from "./link.ts";
import type { PermissionRules } from "./permissions.ts";
import { Terminals } from "./terminals.ts";
import { tokenUsage, UpdateReader } from "./updates.ts";

export const AUTH_REQUIRED = -32000;
const CODE_BY_NUMBER = new Map([[AUTH_REQUIRED, "auth_required"], [-32003, "quota_exceeded"]]);
const COMMANDS_WAIT_MS = 2000;
const COMMANDS_POLL_MS = 20;
const CANCEL_GRACE_MS = 2000;
const QUIET_MS = 300;
const MAX_LOG_LENGTH = 2000;

export interface ConnectionOptions {
  link: Link;
  sandbox: Sandbox;
  rules: PermissionRules;
  extensions: Extension[];
  emit: Emit;
  /** Called at every sign that the agent is still at work. */
  onActivity(): void;
}

/** One ACP connection. Each method rejects with a `Failure` that says what became of the agent. */
export class Connection {
  sessionId?: string;
  readonly extensions: Extension[];
  readonly #link: Link;
  readonly #inbox: Inbox;
  readonly #updates: UpdateReader;
  readonly #terminals: Terminals;
  readonly #emit: Emit;
  readonly #sdk: Promise<ClientConnection>;
  #turn = new AbortController().signal;
  #prompted = false;
  #unanswered = false;
  #updateCount = 0;

  constructor({ link, sandbox, rules, extensions, emit, onActivity }: ConnectionOptions) {
    [this.#link, this.extensions, this.#emit] = [link, extensions, emit];
    this.#updates = new UpdateReader((event) => this.#report(event), extensions);
    this.#terminals = new Terminals(sandbox, (event) => (onActivity(), emit(event)));
    this.#inbox = new Inbox(link, {
      activity: onActivity,
      log: (line) => emit({ type: "log", text: line.length > MAX_LOG_LENGTH ? "(a long line)" : line }),
      update: (params) => {
        if (isRecord(params) && this.#isOurSession(params.sessionId)) this.#updates.read(fieldsOf(params.update));
      },
    });
    this.#sdk = this.#connect(rules);
  }

  /** Whether another turn can follow. */
  get usable(): boolean {
    return !this.#inbox.failure && !this.#unanswered;
  }

  async request(method: string, params: object, signal: AbortSignal): Promise<Message> {
    const { agent } = await this.#sdk;
    signal.throwIfAborted();
    return abortable(agent.request(method, params).then(fieldsOf, (error) => this.#explain(method, error)), signal);
  }

  /** Runs one turn and resolves to its stop reason. When `signal` aborts, cancels the turn and then rejects. */
  async prompt(texts: string[], signal: AbortSignal): Promise<string> {
    signal.throwIfAborted();
    const { agent } = await this.#sdk;
    const { sessionId } = this;
    [this.#turn, this.#prompted] = [signal, true];
    this.#updates.beginTurn();
    const prompt = texts.map((text) => ({ type: "text", text }));
    const answered = agent.request("session/prompt" as string, { sessionId, prompt }).then((reply) => {
      this.#emit({ type: "usage", usage: tokenUsage(fieldsOf(reply)) });
      return fieldsOf(reply).stopReason;
    }, (error) => this.#explain("session/prompt", error));
    const stopReason = await abortable(answered, signal).catch(async (error) => {
      if (error !== signal.reason) throw error;
      this.#link.send({ jsonrpc: "2.0", method: "session/cancel", params: { sessionId } });
      this.#terminals.killAll();
      this.#unanswered = !await settlesWithin(answered, CANCEL_GRACE_MS);
      throw error;
    });
    if (this.#updates.modelFailed) {
      const code = this.#codeOf({ code: 0, message: this.#updates.lastText });
      throw new Failure(code, "The agent's model failed: its output says why");
    }
    if (stopReason === "cancelled" && this.#updates.endedAtPlan) return "end_turn";
    if (typeof stopReason === "string") return stopReason;
    throw new Failure("protocol_error", "The agent's reply to session/prompt has no stopReason");
  }

  /** The names of the agent's commands. It lists them a moment after its session opens, if it has any. */
  async commands(signal: AbortSignal): Promise<string[]> {
    for (let waited = 0; !this.#updates.commands && waited < COMMANDS_WAIT_MS; waited += COMMANDS_POLL_MS) {
      if (await abortable(settlesWithin(this.#inbox.ended, COMMANDS_POLL_MS), signal)) break;
    }
    return this.#updates.commands ??= [];
  }

  /** Reads on until the agent has exited or gone quiet: some send text just after they end a turn or a replay. */
  async settle(signal: AbortSignal): Promise<void> {
    for (let seen = -1; seen !== this.#updateCount;) {
      seen = this.#updateCount;
      if (await abortable(settlesWithin(this.#inbox.ended, QUIET_MS), signal)) return;
    }
  }

  endInput(): void {
    this.#link.endInput();
  }

  async close(): Promise<void> {
    this.#link.endInput();
    await this.#link.stop();
    (await this.#sdk).close();
  }

  /** The SDK is loaded only now, while the agent is busy starting. */
  async #connect(rules: PermissionRules): Promise<ClientConnection> {
    const { buildClient } = await import("./callbacks.ts");
    const writable = new WritableStream<Message>({
      write: (message) => {
        this.#inbox.sent(message);
        this.#link.send(message);
      },
    });
    return buildClient({
      rules,
      terminals: this.#terminals,
      updates: this.#updates,
      extensions: this.extensions,
      emit: this.#emit,
      isOurSession: (sessionId) => this.#isOurSession(sessionId),
      turnSignal: () => this.#turn,
    }).connect({ readable: this.#inbox.readable, writable });
  }

  /** What comes before the first prompt is replayed history or a greeting, not part of any answer. */
  #report(event: AgentEvent): void {
    if (event.type === "text" || event.type === "tool_call") this.#updateCount++;
    if (this.#prompted || event.type === "notice") this.#emit(event);
  }

  #isOurSession(sessionId: unknown): boolean {
    return sessionId === undefined || this.sessionId === undefined || sessionId === this.sessionId;
  }

  #explain(method: string, cause: unknown): never {
    const { code, data } = fieldsOf(cause);
    if (typeof code !== "number") {
      throw this.#inbox.failure ?? new Failure("protocol_error", `${method} failed: ${messageOf(cause)}`, { cause });
    }
    const detail = data === undefined || data === null ? "" : ` ${JSON.stringify(data)}`;
    const message = `The agent answered ${method} with error ${code}: ${messageOf(cause)}${detail}`;
    throw new Failure(this.#codeOf({ code, message: messageOf(cause) + detail, data }), message, { cause });
  }

  #codeOf(error: { code: number; message: string; data?: unknown }): string {
    const known = this.extensions.map((extension) => extension.errorCode?.(error)).find(Boolean);
    return CODE_BY_NUMBER.get(error.code) ?? known ?? "agent_error";
  }
}
