import {
  type CallToolResult,
  ProtocolError,
  ProtocolErrorCode,
  Server,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { Failure, messageOf, quote } from "../base/errors.ts";
import { VERSION } from "../base/version.ts";
import { inputSchemaOf, resultText, type Tool } from "../tools/tool.ts";
import { type ServeOptions, SERVER_NAME } from "./options.ts";

const PROGRESS_INTERVAL_MS = 100;
/** Hosts give up on a call that is silent for a minute or so. */
const HEARTBEAT_MS = 10_000;

/** A set of tools, and the calls to them that are under way on any connection. */
export class ToolService {
  readonly #tools: Tool[];
  readonly #options: ServeOptions;
  readonly #closing = new AbortController();
  readonly #calls = new Set<Promise<unknown>>();

  constructor(tools: Tool[], options: ServeOptions) {
    this.#tools = tools;
    this.#options = options;
  }

  /** The SDK takes a new server for each connection, and over HTTP for each request. */
  newServer(): Server {
    const { instructions } = this.#options;
    const server = new Server({ name: SERVER_NAME, version: VERSION }, { capabilities: { tools: {} }, instructions });
    server.setRequestHandler("tools/list", () => ({
      tools: this.#tools.map((tool) => ({
        name: tool.name,
        description: tool.description,
        inputSchema: { ...inputSchemaOf(tool), type: "object" as const },
        annotations: { readOnlyHint: tool.readOnly ?? false },
      })),
    }));
    server.setRequestHandler("tools/call", ({ params }, context) => {
      const tool = this.#tools.find(({ name }) => name === params.name);
      if (!tool) throw new ProtocolError(ProtocolErrorCode.InvalidParams, `There is no tool ${quote(params.name)}`);
      const signal = AbortSignal.any([this.#closing.signal, context.mcpReq.signal]);
      const call = this.#call(tool, params.arguments, context, signal);
      this.#calls.add(call);
      return call.finally(() => this.#calls.delete(call));
    });
    return server;
  }

  /** Cancels every call, and waits until each has cleaned up after itself. */
  async close(reason: unknown = new Failure("cancelled", "Cancelled: the MCP server is closing")): Promise<void> {
    this.#closing.abort(reason);
    await Promise.all(this.#calls);
  }

  async #call(tool: Tool, input: unknown, context: ServerContext, signal: AbortSignal): Promise<CallToolResult> {
    const { redactor } = this.#options;
    const progress = reportProgress(context, (message) => redactor.text(message));
    try {
      const result = await tool.call(input, { signal, progress: progress.report });
      return { content: [{ type: "text", text: resultText(redactor.json(result)) }] };
    } catch (error) {
      return { content: [{ type: "text", text: redactor.text(messageOf(error)) }], isError: true };
    } finally {
      progress.stop();
    }
  }
}

/** Sends the latest message at a bounded rate, and repeats it while there is no other. */
function reportProgress(
  { mcpReq }: ServerContext,
  redact: (message: string) => string,
): { report(message: string): void; stop(): void } {
  const progressToken = mcpReq._meta?.progressToken;
  if (progressToken === undefined) return { report: () => {}, stop: () => {} };
  let latest = "Working", progress = 0, sentAt = -Infinity, stopped = false;
  let timer = setTimeout(send, HEARTBEAT_MS);
  function send(): void {
    sentAt = performance.now();
    timer = setTimeout(send, HEARTBEAT_MS);
    const params = { progressToken: progressToken!, progress: ++progress, message: redact(latest) };
    mcpReq.notify({ method: "notifications/progress", params }).catch(() => {/* The host has gone. */});
  }
  return {
    report(message) {
      if (stopped) return;
      latest = message;
      clearTimeout(timer);
      const wait = sentAt + PROGRESS_INTERVAL_MS - performance.now();
      if (wait > 0) timer = setTimeout(send, wait);
      else send();
    },
    stop() {
      stopped = true;
      clearTimeout(timer);
    },
  };
}
