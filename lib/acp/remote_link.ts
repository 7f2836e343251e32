import type { AnyMessage, Stream } from "@agentclientprotocol/sdk";
import { Buffer } from "node:buffer";
import process from "node:process";
import { Failure, messageOf, quote } from "../base/errors.ts";
import { isRecord } from "../base/records.ts";
import { settlesWithin } from "../base/waiting.ts";
import { withLoopbackUnproxied } from "../sandbox/environment.ts";
import { MAX_MESSAGE_BYTES, messageTooLarge } from "./limits.ts";
import type { Link, Message, Receiver } from "./link.ts";

const CLOSE_GRACE_MS = 1000;

export interface Remote {
  url: string;
  headers: Record<string, string>;
}

/** ACP over the SDK's WebSocket or HTTP/SSE transport, by the URL's scheme. */
export async function openRemoteLink({ url, headers }: Remote): Promise<Link> {
  const { protocol, host } = new URL(url);
  keepLoopbackFromProxies();
  const failure = Promise.withResolvers<never>();
  const { readable, writable } = protocol.startsWith("ws")
    ? await webSocketStream({ url, headers }, failure.reject)
    : await httpStream({ url, headers });
  const [reader, writer] = [readable.getReader(), writable.getWriter()];
  let heard = false;

  async function read(receiver: Receiver): Promise<never> {
    for (let next = await reader.read(); !next.done; next = await reader.read()) {
      heard = true;
      if (isRecord(next.value)) await receiver.message(next.value);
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
    stop: async () => void await settlesWithin(writer.close(), CLOSE_GRACE_MS),
  };
}

/** Only there is TLS optional, so a proxy would read the headers. Neither runtime has an option for one connection. */
function keepLoopbackFromProxies(): void {
  const { NO_PROXY } = withLoopbackUnproxied(process.env as Record<string, string>);
  if (NO_PROXY) process.env.NO_PROXY = process.env.no_proxy = NO_PROXY;
}

async function httpStream({ url, headers }: Remote): Promise<Stream> {
  const { createHttpStream } = await import("@agentclientprotocol/sdk/experimental/http-client");
  // A redirect would carry the headers to a host, or over a scheme, that the user did not name.
  // Without `timeout`, Bun drops a stream after five quiet minutes, whatever the task's deadlines.
  const settings = { redirect: "error", timeout: false } as const;
  return createHttpStream(url, {
    headers,
    maxMessageBytes: MAX_MESSAGE_BYTES,
    fetch: (input, init) => fetch(input, { ...init, ...settings }),
  });
}

async function webSocketStream({ url, headers }: Remote, fail: (failure: Failure) => void): Promise<Stream> {
  const { createWebSocketStream } = await import("@agentclientprotocol/sdk/experimental/ws-client");
  let isOver = false;
  // The SDK passes headers as the `ws` package takes them. Deno and Bun take them in the second argument.
  class SocketWithHeaders extends WebSocket {
    constructor(address: string) {
      super(address, { headers });
      // Neither runtime shows a message before it is whole, so the limit only keeps it from being parsed.
      this.addEventListener("message", (event) => {
        isOver ||= typeof event.data === "string" && Buffer.byteLength(event.data) > MAX_MESSAGE_BYTES;
        if (!isOver) return;
        event.stopImmediatePropagation();
        fail(messageTooLarge());
      });
    }
  }
  return createWebSocketStream(url, { WebSocket: SocketWithHeaders });
}

function reasonOf(error: unknown): string {
  if (error instanceof Error && error.cause instanceof Error) return reasonOf(error.cause);
  return isRecord(error) && typeof error.message === "string" ? error.message : messageOf(error);
}
