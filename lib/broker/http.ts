// One guarded HTTP request. It uses node:http, not fetch, so that the address checked is the address connected to.
import { Buffer } from "node:buffer";
import type { IncomingHttpHeaders, IncomingMessage } from "node:http";
import { isIP, type LookupFunction } from "node:net";
import process from "node:process";
import { formatDuration } from "../base/duration.ts";
import { Failure, hasCode, messageOf, quote } from "../base/errors.ts";
import type { Capped } from "../base/streams.ts";
import { VERSION } from "../base/version.ts";
import { abortable } from "../base/waiting.ts";
import { addressesOf, isPublicAddress, type Resolver } from "./addresses.ts";
import { type OnProgress, readBody } from "./body.ts";

/** The first request, or one that a redirect leads to. */
export interface Hop {
  url: URL;
  method: string;
  /** With lower-case names. These and the body are dropped when a redirect leaves the origin. */
  headers: Record<string, string>;
  body?: string | Uint8Array;
}

export interface HttpRequest extends Partial<Hop> {
  url: URL;
  /** Runs before each hop, ahead of any lookup, and throws to refuse it. */
  checkHop?: (hop: Hop) => void;
  /** Whether this hop may go to a loopback, private or reserved address. By default none may. */
  allowPrivate?: (url: URL) => boolean;
  /** With 0, the default, a redirect is returned like any other response. */
  maxRedirects?: number;
  /** Counted after decompression. A longer body fails, unless `truncate` is set. */
  maxBytes: number;
  truncate?: boolean;
  /** For everything: lookups, redirects and the body. */
  timeoutMs: number;
  /** Honours `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`. A proxy resolves the name again, so nothing is pinned. */
  useProxy?: boolean;
  signal?: AbortSignal;
  onProgress?: OnProgress;
  /** Told the status of each hop. */
  onResponse?: (hop: Hop, status: number) => void;
  resolve?: Resolver;
}

export interface HttpResponse extends Capped {
  /** Where the last hop went. */
  url: URL;
  status: number;
  headers: IncomingHttpHeaders;
}

/** The refusal of an address, apart so that a caller can say how to allow it. */
export class PrivateAddress extends Failure {}

const REDIRECTS = [301, 302, 303, 307, 308];
const DEFAULT_HEADERS = { "user-agent": `mistermorph/${VERSION}`, accept: "*/*", "accept-encoding": "gzip, br" };

/**
 * Resolves to the response, whatever its status. Rejects with what `checkHop` threw, the reason of `signal`, or a
 * `Failure`: `denied`, `timeout`, `too_large`, `too_many_redirects` or `network_error`.
 */
export async function guardedRequest(request: HttpRequest): Promise<HttpResponse> {
  const deadline = new AbortController();
  const late = (): Failure => failure("timeout", request.url, `timed out after ${formatDuration(request.timeoutMs)}`);
  const timer = setTimeout(() => deadline.abort(late()), request.timeoutMs);
  const signal = AbortSignal.any([deadline.signal, ...request.signal ? [request.signal] : []]);
  try {
    signal.throwIfAborted();
    // A lookup cannot be aborted, so the caller is released without waiting for it.
    return await abortable(follow(request, signal), signal);
  } finally {
    clearTimeout(timer);
    // Closes whatever connection is still open.
    deadline.abort();
  }
}

async function follow(request: HttpRequest, signal: AbortSignal): Promise<HttpResponse> {
  const { url, method = "GET", headers = {}, body, maxRedirects = 0, maxBytes } = request;
  let hop: Hop = { url, method, headers, body };
  for (let redirects = 0;; redirects++) {
    if (!/^https?:$/.test(hop.url.protocol)) throw failure("denied", hop.url, "only http and https are supported");
    if (hop.url.username || hop.url.password) throw failure("denied", hop.url, "the URL holds a user name or password");
    request.checkHop?.(hop);
    const unreachable = (cause: unknown): never => {
      throw cause instanceof Failure ? cause : failure("network_error", hop.url, explain(cause), cause);
    };
    const response = await send(hop, request, signal).catch(unreachable);
    const status = response.statusCode ?? 0;
    request.onResponse?.(hop, status);
    if (maxRedirects === 0 || !REDIRECTS.includes(status) || !response.headers.location) {
      const content = await readBody(response, maxBytes, request.onProgress).catch(unreachable);
      if (content.truncated && !request.truncate) throw failure("too_large", hop.url, `it is over ${maxBytes} bytes`);
      return { url: hop.url, status, headers: response.headers, ...content };
    }
    response.destroy();
    if (redirects === maxRedirects) throw failure("too_many_redirects", url, `more than ${maxRedirects} redirects`);
    hop = nextHop(hop, status, response.headers.location);
  }
}

function nextHop(hop: Hop, status: number, location: string): Hop {
  const url = URL.parse(location, hop.url.href);
  if (!url) throw failure("network_error", hop.url, `it redirects to ${quote(location)}, which is not a URL`);
  if (hop.url.protocol === "https:" && url.protocol === "http:") {
    throw failure("denied", hop.url, `it redirects from https to ${quote(url.href)}`);
  }
  const method = status === 303 || (status < 303 && hop.method === "POST") ? "GET" : hop.method;
  const body = method === "GET" ? undefined : hop.body;
  if (url.origin === hop.url.origin) return { url, method, headers: hop.headers, body };
  if (body !== undefined) throw failure("denied", hop.url, `it redirects the body to another origin, ${url.origin}`);
  return { url, method, headers: {} };
}

async function send(hop: Hop, request: HttpRequest, signal: AbortSignal): Promise<IncomingMessage> {
  const { url, method, body } = hop;
  const pinned = await pinnedLookup(url, request);
  const transport = url.protocol === "https:" ? await import("node:https") : await import("node:http");
  signal.throwIfAborted();
  const headers: Record<string, string> = { ...DEFAULT_HEADERS, ...hop.headers };
  if (body !== undefined) headers["content-length"] = String(Buffer.byteLength(body));
  // An agent of its own: a pooled connection would skip the lookup, and Deno may give any other a proxy.
  const agent = new transport.Agent({ proxyEnv: request.useProxy ? process.env : {} });
  return new Promise((resolve, reject) => {
    // Deno throws its refusal of an address at whoever answers the lookup.
    const lookup: LookupFunction = (...question) =>
      void Promise.resolve().then(() => pinned(...question)).catch(reject);
    const outgoing = transport.request(url, { method, headers, agent, lookup }, resolve).on("error", reject);
    signal.addEventListener("abort", () => outgoing.destroy());
    outgoing.end(body);
  });
}

/** Resolves and checks the host once, and returns a lookup that gives only those addresses. */
async function pinnedLookup(url: URL, request: HttpRequest): Promise<LookupFunction> {
  let addresses: string[];
  try {
    addresses = await addressesOf(url.hostname, request.resolve);
    if (addresses.length === 0) throw new Error("the host has no address");
  } catch (error) {
    // Behind a proxy, outside names often resolve only there. A direct connection still fails.
    return (_host, _options, done) => done(error as Error, []);
  }
  const barred = request.allowPrivate?.(url) ? undefined : addresses.find((address) => !isPublicAddress(address));
  if (barred !== undefined) {
    throw new PrivateAddress("denied", `Cannot fetch ${quote(url.href)}: ${barred} is a private or reserved address`);
  }
  const all = addresses.map((address) => ({ address, family: isIP(address) }));
  return (_host, options, done) => options.all ? done(null, all) : done(null, all[0]!.address, all[0]!.family);
}

function explain(error: unknown): string {
  if (hasCode(error, "ENOTFOUND", "EAI_AGAIN")) return "the host name was not found";
  if (hasCode(error, "ECONNREFUSED")) return "the connection was refused";
  if (hasCode(error, "ECONNRESET")) return "the connection closed before the response was complete";
  return error instanceof AggregateError ? explain(error.errors[0]) : messageOf(error);
}

function failure(code: string, url: URL, why: string, cause?: unknown): Failure {
  const shown = new URL(url);
  shown.username = shown.password = "";
  return new Failure(code, `Cannot fetch ${quote(shown.href)}: ${why}`, { cause });
}
