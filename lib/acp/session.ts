import { Failure, hasCode, messageOf, quote } from "../base/errors.ts";
import { isRecord } from "../base/records.ts";
import { settlesWithin } from "../base/waiting.ts";
import { VERSION } from "../base/version.ts";
import type { McpServerConfig } from "../config/agent_schema.ts";
import { unattendedMethod } from "./auth.ts";
import { AUTH_REQUIRED, type Connection } from "./connection.ts";
import type { Dialect, Options } from "./dialect.ts";
import type { Message } from "./link.ts";
import { mcpServersFor } from "./mcp_servers.ts";
import { applyOptions, type WantedOptions } from "./options.ts";
import { fieldsOf } from "./fields.ts";

const PROTOCOL_VERSION = 1;
/** A sign-in that takes longer is waiting for a person. */
const AUTHENTICATE_LIMIT_MS = 30_000;

export interface SessionSetup {
  cwd: string;
  dialect: Dialect;
  options: WantedOptions;
  /** Folders beside `cwd`, for an agent that takes them. */
  directories: string[];
  /** Laid over all else in `_meta`. */
  meta: Options;
  /** Given what the agent advertises for MCP. */
  mcpServers(capabilities: Message): McpServerConfig[];
  /** The id of an earlier session to continue. */
  resume?: string;
  /** Whether the agent was given this variable. */
  isSet(variable: string): boolean;
  /** How a person signs in to this agent. */
  login?: string;
}

/** The steps from `initialize` to a session that takes prompts. */
export class Session {
  readonly #connection: Connection;
  readonly #setup: SessionSetup;
  #agent: Message = {};
  #authenticated = false;

  constructor(connection: Connection, setup: SessionSetup) {
    this.#connection = connection;
    this.#setup = setup;
  }

  /** The method by which a later process can continue this session, if there is one. */
  get restoreMethod(): string | undefined {
    const { loadSession, sessionCapabilities } = fieldsOf(this.#agent.agentCapabilities);
    return fieldsOf(sessionCapabilities).resume ? "session/resume" : loadSession ? "session/load" : undefined;
  }

  /** The name and version that the agent gave, if any. */
  get identity(): string {
    const { name, version } = fieldsOf(this.#agent.agentInfo);
    return [name, version].filter((part) => typeof part === "string").join(" ");
  }

  /** Whether the agent is signed in, if it can tell. Some open a session without a login, and fail only at a prompt. */
  async checkSignIn(signal: AbortSignal): Promise<"yes" | "unknown"> {
    if (!fieldsOf(fieldsOf(this.#agent.agentCapabilities).auth).status) return this.#authenticated ? "yes" : "unknown";
    const { state } = await this.#connection.request("auth/status", {}, signal);
    if (state === "unauthenticated") throw this.#notSignedIn("It reports no login");
    return state === "authenticated" ? "yes" : "unknown";
  }

  async open(signal: AbortSignal): Promise<void> {
    const { cwd, dialect, options, directories, resume } = this.#setup;
    await this.#initialize(signal);
    const mcpCapabilities = fieldsOf(fieldsOf(this.#agent.agentCapabilities).mcpCapabilities);
    const mcpServers = mcpServersFor(this.#setup.mcpServers(mcpCapabilities), mcpCapabilities);
    const meta = [dialect.meta?.(options.chosen) ?? {}, options.chosen, this.#setup.meta].reduce(merged);
    const { additionalDirectories } = fieldsOf(fieldsOf(this.#agent.agentCapabilities).sessionCapabilities);
    const params = {
      cwd,
      mcpServers,
      ...Boolean(additionalDirectories) && directories.length > 0 && { additionalDirectories: directories },
      ...Object.keys(meta).length > 0 && { _meta: meta },
    };
    const session = await (resume === undefined ? this.#create(params, signal) : this.#restore(resume, params, signal));
    await applyOptions(this.#connection, session, options, dialect, signal);
  }

  /** Resolves to the stop reason. */
  prompt(texts: string[], signal: AbortSignal): Promise<string> {
    return this.#signedIn(() => this.#connection.prompt(texts, signal), signal);
  }

  /** Whether the agent would take `text` for a command. `isFirst`: no block stands before it. */
  looksLikeCommand(text: string, isFirst: boolean): boolean {
    const marks = ["/", ...isFirst ? this.#setup.dialect.commandMarks ?? [] : []];
    return marks.includes(text.trimStart().charAt(0));
  }

  async #initialize(signal: AbortSignal): Promise<void> {
    const files = !this.#setup.dialect.withoutFileCallbacks;
    this.#agent = await this.#connection.request("initialize", {
      protocolVersion: PROTOCOL_VERSION,
      clientInfo: { name: "mistermorph", version: VERSION },
      clientCapabilities: {
        ...files && { fs: { readTextFile: true, writeTextFile: true } },
        terminal: true,
        // Without `notices`, agents put their warnings into the answer.
        session: { configOptions: { boolean: {} }, notices: {} },
      },
    }, signal);
    const { protocolVersion } = this.#agent;
    if (protocolVersion !== PROTOCOL_VERSION) {
      throw new Failure(
        "protocol_error",
        `The agent speaks ACP version ${quote(protocolVersion)}, and we speak version 1`,
      );
    }
  }

  async #create(params: object, signal: AbortSignal): Promise<Message> {
    const session = await this.#signedIn(() => this.#connection.request("session/new", params, signal), signal);
    if (typeof session.sessionId !== "string") {
      throw new Failure("protocol_error", "The agent's reply to session/new has no sessionId");
    }
    this.#connection.sessionId = session.sessionId;
    return session;
  }

  async #restore(sessionId: string, params: object, signal: AbortSignal): Promise<Message> {
    const lost = (why: string): Failure =>
      new Failure("session_lost", `Cannot restore the conversation: ${why}. Start over with \`acp sessions close\``);
    const method = this.restoreMethod;
    if (!method) throw lost("the agent offers neither session/resume nor session/load");
    this.#connection.sessionId = sessionId;
    const session = await this.#signedIn(
      () => this.#connection.request(method, { sessionId, ...params }, signal),
      signal,
    )
      .catch((error) => Promise.reject(hasCode(error, "agent_error") ? lost(messageOf(error)) : error));
    if ((session.sessionId ?? sessionId) !== sessionId) throw lost("the agent started a new session instead");
    // A replay may run on after the reply.
    if (method === "session/load") await this.#connection.settle(signal);
    return session;
  }

  /** Runs `step`, and once more after signing in if the agent asks for that. */
  async #signedIn<T>(step: () => Promise<T>, signal: AbortSignal): Promise<T> {
    try {
      return await step();
    } catch (cause) {
      if (!hasCode(cause, "auth_required")) throw cause;
      // A key that the model's provider refused is not mended by signing in with it, and the work must not run twice.
      const methodId = this.#authenticated || fieldsOf(fieldsOf(cause).cause).code !== AUTH_REQUIRED
        ? undefined
        : unattendedMethod(this.#agent.authMethods, this.#connection.extensions, this.#setup.isSet);
      if (methodId === undefined) throw this.#notSignedIn(cause);
      this.#authenticated = true;
      const signingIn = this.#connection.request("authenticate", { methodId }, signal);
      if (!await settlesWithin(signingIn, AUTHENTICATE_LIMIT_MS)) throw this.#notSignedIn(cause);
      await signingIn.catch((error) =>
        Promise.reject(hasCode(error, "agent_error", "auth_required") ? this.#notSignedIn(error) : error)
      );
      return this.#signedIn(step, signal);
    }
  }

  #notSignedIn(cause: unknown): Failure {
    const fix = this.#setup.login ?? "sign in with the agent's own command, or pass its key with env or inherit_env";
    return new Failure("auth_required", `The agent is not signed in: ${fix}. ${messageOf(cause)}`, { cause });
  }
}

function merged(base: Options, over: Options): Options {
  const entries = Object.entries(over).map(([key, value]) => {
    const under = base[key];
    return [key, isRecord(under) && isRecord(value) ? merged(under, value) : value];
  });
  return { ...base, ...Object.fromEntries(entries) };
}
