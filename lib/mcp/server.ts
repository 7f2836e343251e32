import { ProtocolError, ProtocolErrorCode, Server, type ServerContext } from "@modelcontextprotocol/server";
import { Failure, messageOf, quote } from "../base/errors.ts";
import { VERSION } from "../base/version.ts";
import { resultText, type Tool } from "../tools/tool.ts";
import { type ServeOptions, SERVER_NAME } from "./options.ts";

const PROGRESS_INTERVAL_MS = 100;
/** Hosts give up on a call that is silent for a minute or so. */
const HEARTBEAT_MS = 10_000;

/** A set of tools, and the calls to them that are under way on any connection. */
export interface ToolService {
  /** The SDK takes a new server for each connection, and over HTTP for each request. */
  newServer(): Server;
  /** Cancels every call, and waits until each has cleaned up after itself. */
  close(reason?: unknown): Promise<void>;
}

export function toolService(tools: Tool[], { redactor, instructions }: ServeOptions): ToolService {
  const closing = new AbortController();
  const calls = new Set<Promise<unknown>>();
  const listed = ({ name, description, inputSchema, readOnly: readOnlyHint = false }: Tool) => {
    return {
      name,
      description,
      inputSchema: { ...inputSchema(), type: "object" as const },
      annotations: { readOnlyHint },
    };
  };
  return {
    newServer() {
      const server = new Server({ name: SERVER_NAME, version: VERSION }, { capabilities: { tools: {} }, instructions });
      server.setRequestHandler("tools/list", () => ({ tools: tools.map(listed) }));
      server.setRequestHandler("tools/call", async ({ params }, context) => {
        const tool = tools.find(({ name }) => name === params.name);
        if (!tool) throw new ProtocolError(ProtocolErrorCode.InvalidParams, `There is no tool ${quote(params.name)}`);
        using reporter = reportProgress(context, (message) => redactor.text(message));
        const signal = AbortSignal.any([closing.signal, context.mcpReq.signal]);
        const call = tool.call(params.arguments, { signal, progress: reporter.report });
        calls.add(call);
        try {
          return { content: [{ type: "text", text: resultText(redactor.json(await call)) }] };
        } catch (error) {
          return { content: [{ type: "text", text: redactor.text(messageOf(error)) }], isError: true };
        } finally {
          calls.delete(call);
        }
      });
      return server;
    },
    async close(reason = new Failure("cancelled", "Cancelled: the MCP server is closing")) {
      closing.abort(reason);
      await Promise.allSettled(calls);
    },
  };
}

/** Sends the latest message at a bounded rate, and repeats it while there is no other. */
function reportProgress(
  { mcpReq }: ServerContext,
  redact: (message: string) => string,
): { report(message: string): void } & Disposable {
  const progressToken = mcpReq._meta?.progressToken;
  if (progressToken === undefined) return { report: () => {}, [Symbol.dispose]: () => {} };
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
    [Symbol.dispose]() {
      stopped = true;
      clearTimeout(timer);
    },
  };
}
