import type { AnyMessage, Stream } from "@agentclientprotocol/sdk";
import { Buffer } from "node:buffer";
import type { Agent, IncomingMessage, request } from "node:http";
import process from "node:process";
import { Readable } from "node:stream";
import type { ClientOptions } from "ws";
import { Failure, messageOf, quote } from "../base/errors.ts";
import { isRecord } from "../base/records.ts";
import { settlesWithin } from "../base/waiting.ts";
import { withLoopbackUnproxied } from "../sandbox/environment.ts";
import { MAX_MESSAGE_BYTES, messageTooLarge } from "./limits.ts";
import type { Link, Message, Receiver } from "./link.ts";

const CLOSE_GRACE_MS = 1000;
const BODILESS = [204, 205, 304];

export interface Remote {
  url: string;
  headers: Record<string, string>;
}

/** ACP over the SDK's WebSocket or HTTP/SSE transport, by the URL's scheme. */
export async function openRemoteLink(remote: Remote): Promise<Link> {
  const { protocol, host } = new URL(remote.url);
  const hasTls = /^(https|wss):$/.test(protocol);
  const transport = hasTls ? await import("node:https") : await import("node:http");
  // Without TLS a proxy would read the headers. `fetch` and `WebSocket` cannot leave it out for one connection.
  // With no `proxyEnv` at all, Deno would fall back on the process's.
  const agent = new transport.Agent({ proxyEnv: hasTls ? proxyVariables() : {}, keepAlive: true });
  const failure = Promise.withResolvers<never>();
  const { readable, writable } = protocol.startsWith("ws")
    ? await webSocketStream(remote, agent, failure.reject)
    : await httpStream(remote, agent, transport.request);
  const writer = writable.getWriter();
  let heard = false;

  async function read(receiver: Receiver): Promise<never> {
    for await (const message of readable.values({ preventCancel: true })) {
      heard = true;
      if (isRecord(message)) await receiver.message(message);
    }
    throw new Error("the agent closed the connection");
  }

  // The host alone is named: a URL's path and query may hold a token.
  const describe = (cause: unknown): Failure => {
    if (cause instanceof Failure) return cause;
    if (cause instanceof Error && cause.name === "MessageTooLargeError") return messageTooLarge();
    return heard
      ? new Failure("connection_lost", `Lost the connection to ${quote(host)}: ${reasonOf(cause)}`, { cause })
      : new Failure("start_failed", `Cannot connect to ${quote(host)}: ${reasonOf(cause)}`, { cause });
  };

  return {
    listen: (receiver) =>
      void Promise.race([read(receiver), failure.promise]).catch((cause) => receiver.end(describe(cause))),
    send: (message: Message) => void writer.write(message as AnyMessage).catch(failure.reject),
    endInput: () => {/* Closing our half would close the agent's too, and lose its late text. */},
    async stop() {
      await settlesWithin(writer.close(), CLOSE_GRACE_MS);
      agent.destroy();
    },
  };
}

/** An HTTP agent knows no ALL_PROXY. */
function proxyVariables(): Record<string, string | undefined> {
  const env = withLoopbackUnproxied({ ...process.env } as Record<string, string>);
  return { HTTPS_PROXY: env.all_proxy ?? env.ALL_PROXY, ...env };
}

async function httpStream({ url, headers }: Remote, agent: Agent, send: typeof request): Promise<Stream> {
  const { createHttpStream } = await import("@agentclientprotocol/sdk/experimental/http-client");
  // No redirect is followed: it would carry the headers to a host, or over a scheme, that the user did not name.
  const fetch = (_: unknown, { method, headers, body, signal }: RequestInit = {}): Promise<Response> =>
    new Promise<IncomingMessage>((answered, failed) => {
      const options = { method, headers: Object.fromEntries(new Headers(headers)), agent, signal: signal ?? undefined };
      send(url, options, answered).on("error", failed).end(body ?? undefined);
    }).then(asResponse);
  return createHttpStream(url, { headers, maxMessageBytes: MAX_MESSAGE_BYTES, fetch });
}

function asResponse(message: IncomingMessage): Response {
  const { statusCode: status, statusMessage: statusText, headersDistinct } = message;
  const headers = Object.entries(headersDistinct).flatMap(([name, values]) => values!.map((value) => [name, value]));
  const body = BODILESS.includes(status!) ? void message.resume() : Readable.toWeb(message) as ReadableStream;
  return new Response(body, { status, statusText, headers });
}

async function webSocketStream(
  { url, headers }: Remote,
  agent: Agent,
  fail: (failure: Failure) => void,
): Promise<Stream> {
  const { createWebSocketStream } = await import("@agentclientprotocol/sdk/experimental/ws-client");
  const { WebSocket } = await import("ws");
  let isOver = false;
  class Socket extends WebSocket {
    constructor(address: string) {
      super(address, { headers, agent, closeTimeout: CLOSE_GRACE_MS } as ClientOptions);
      // The SDK stops listening when it closes the socket, and an error that nobody hears would end the program.
      this.on("error", () => {});
    }

    // Bun has its own version of this package, which knows no `maxPayload`.
    override emit(name: string, ...args: unknown[]): boolean {
      isOver ||= name === "message" && Buffer.byteLength(args[0] as Buffer) > MAX_MESSAGE_BYTES;
      if (!isOver) return super.emit(name, ...args);
      fail(messageTooLarge());
      return false;
    }
  }
  return createWebSocketStream(url, { WebSocket: Socket });
}

function reasonOf(error: unknown): string {
  if (error instanceof Error && error.cause instanceof Error) return reasonOf(error.cause);
  return isRecord(error) && typeof error.message === "string" ? error.message : messageOf(error);
}
