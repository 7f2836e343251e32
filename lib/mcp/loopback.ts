import { Buffer } from "node:buffer";
import { randomBytes, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { Tool } from "../tools/tool.ts";
import type { HttpEndpoint } from "./endpoint.ts";
import { type ServeOptions, SERVER_NAME } from "./options.ts";

export interface LoopbackServer {
  name: string;
  url: string;
  /** What a client must send. The token in it is good for this server alone. */
  headers: Record<string, string>;
  /** Cancels the calls under way, waits for them to end, and stops listening. */
  close(): Promise<void>;
}

/** Serves tools over streamable HTTP on a free port of 127.0.0.1, for one run. */
export async function serveOnLoopback(tools: Tool[], options: ServeOptions): Promise<LoopbackServer> {
  const authorization = `Bearer ${randomBytes(32).toString("base64url")}`;
  const expected = Buffer.from(authorization);
  let endpoint: Promise<HttpEndpoint> | undefined;
  const server = createServer((request, response) => {
    const given = Buffer.from(request.headers.authorization ?? "");
    // Only a browser sends an origin, and no web page has business here.
    if (request.headers.origin) return void response.writeHead(403).end();
    if (request.url !== "/mcp") return void response.writeHead(404).end();
    if (given.length !== expected.length || !timingSafeEqual(given, expected)) {
      return void response.writeHead(401).end();
    }
    // The SDK is loaded on first use, so that it does not hold up the agent's start.
    endpoint ??= import("./endpoint.ts").then(({ httpEndpoint }) => httpEndpoint(tools, options));
    endpoint.then((loaded) => loaded.handle(request, response)).catch(() => response.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    name: SERVER_NAME,
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp`,
    headers: { Authorization: authorization },
    async close() {
      const closed = new Promise((done) => server.close(done));
      server.closeAllConnections();
      await (await endpoint)?.close();
      await closed;
    },
  };
}
