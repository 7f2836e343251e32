// MCP over HTTP, between node:http and the SDK's web-standard handler.
import { createMcpHandler } from "@modelcontextprotocol/server";
import type { IncomingMessage, ServerResponse } from "node:http";
import { Failure, quote } from "../base/errors.ts";
import { isRecord } from "../base/records.ts";
import { readCapped } from "../base/streams.ts";
import { decodeText, MIB } from "../base/text.ts";
import type { Tool } from "../tools/tool.ts";
import type { ServeOptions } from "./options.ts";
import { toolService } from "./server.ts";

const MAX_MESSAGE_BYTES = 10 * MIB;
const SESSION_HEADER = "mcp-session-id";

export interface HttpEndpoint {
  handle(request: IncomingMessage, response: ServerResponse): Promise<void>;
  close(): Promise<void>;
}

export function httpEndpoint(tools: Tool[], options: ServeOptions): HttpEndpoint {
  const service = toolService(tools, options);
  const handler = createMcpHandler(service.newServer);
  // How to cancel each open call, by session and id. Clients of the 2025 protocol cancel with a request of its own, which
  // the SDK's stateless handler cannot tie to the call. A session serves only to keep two clients' ids apart.
  const open = new Map<string, () => void>();
  async function handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (request.method !== "POST") return void response.writeHead(405, { allow: "POST" }).end();
    const exchange = new AbortController();
    const cancel = (): void => exchange.abort(new Failure("cancelled", "Cancelled by the MCP client"));
    response.on("close", cancel);
    if (Number(request.headers["content-length"]) > MAX_MESSAGE_BYTES) return void response.writeHead(413).end();
    const message = await readMessage(request);
    if (!message) return void response.writeHead(400).end("Expected one JSON-RPC message");

    const keyOf = (id: unknown): string => `${request.headers[SESSION_HEADER]} ${quote(id)}`;
    if (message.method === "notifications/cancelled" && isRecord(message.params)) {
      open.get(keyOf(message.params.requestId))?.();
    }
    if (message.method === "initialize") response.setHeader(SESSION_HEADER, crypto.randomUUID());
    const key = keyOf(message.id);
    if (message.method === "tools/call") open.set(key, cancel);
    try {
      const headers = request.headers as Record<string, string>;
      const asked = new Request("http://127.0.0.1/mcp", { method: "POST", headers, signal: exchange.signal });
      const answer = await handler.fetch(asked, { parsedBody: message });
      response.writeHead(answer.status, Object.fromEntries(answer.headers));
      for await (const chunk of answer.body ?? []) response.write(chunk);
      response.end();
    } finally {
      if (open.get(key) === cancel) open.delete(key);
    }
  }
  return { handle, close: () => service.close().then(() => handler.close()) };
}

async function readMessage(request: IncomingMessage): Promise<Record<string, unknown> | undefined> {
  const { body, truncated } = await readCapped(request, MAX_MESSAGE_BYTES);
  try {
    const message: unknown = truncated ? undefined : JSON.parse(decodeText(body));
    return isRecord(message) ? message : undefined;
  } catch {
    return undefined;
  }
}
