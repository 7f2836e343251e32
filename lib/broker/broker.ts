// Sends a request for a model or user under the config's rules, adds the key, and keeps it out of all that comes back.
import { Failure, messageOf, quote, UsageError } from "../base/errors.ts";
import { KIB } from "../base/text.ts";
import type { AuthProfile } from "../config/broker_schema.ts";
import type { Config } from "../config/schema.ts";
import type { Resolver } from "./addresses.ts";
import { findId, type Grant, refusalOf } from "./grants.ts";
import { checkHeaders, credentialHeader } from "./headers.ts";
import { guardedRequest, type Hop, type HttpRequest, PrivateAddress } from "./http.ts";
import { matchesPrefix } from "./prefixes.ts";
import type { Redactor } from "./redactor.ts";
import { resolveSecret } from "./secrets.ts";

/** One request that was sent, each redirect included, or that was refused or failed. Already redacted. */
export interface FetchEvent {
  type: "fetch";
  /** Empty without one. */
  profile: string;
  method: string;
  url: string;
  /** 0 if no response came, or its body did not. */
  status: number;
  error?: string;
  /** With `error`: `denied` for a refusal, else `timeout`, `network_error`, … */
  error_code?: string;
}

/** What one run may fetch. */
export interface Broker {
  config: Config;
  grant: Grant;
  redactor: Redactor;
  onEvent?: (event: FetchEvent) => void;
  resolve?: Resolver;
}

export interface BrokeredRequest
  extends Omit<Hop, "url">, Pick<HttpRequest, "maxBytes" | "timeoutMs" | "signal" | "onProgress"> {
  url: string;
  profile?: string;
}

/** Redacted throughout. All but `content` is the result of the `url_fetch` tool. */
export interface Fetched {
  url: string;
  method: string;
  status: number;
  content_type: string;
  /** Where a redirect that was not followed leads. */
  location?: string;
  truncated: boolean;
  bytes: number;
  download_path?: string;
  /** The body before any decoding. */
  content: Uint8Array;
}

type Rules = Omit<AuthProfile["allow"], "methods"> & { methods?: string[] };

const MAX_REDIRECTS = 3;
/** Read past the cap, so that a secret which straddles it is seen whole. */
const LOOKAHEAD_BYTES = 64 * KIB;

/** Resolves to the response, whatever its status. Rejects as `guardedRequest` does, or with a `UsageError`. */
export async function brokeredFetch(broker: Broker, request: BrokeredRequest): Promise<Fetched> {
  const { redactor } = broker;
  const report = (event: Omit<FetchEvent, "type" | "profile">): void =>
    broker.onEvent?.({ type: "fetch", ...redactor.json({ profile: request.profile ?? "", ...event }) });
  try {
    const { url, status, headers, body } = await guardedRequest({
      ...prepare(broker, request),
      onResponse: ({ method, url }, status) => report({ method, url: url.href, status }),
    });
    const location = headers.location && URL.parse(headers.location, url.href)?.href;
    const content = redactor.bytes(body, request.maxBytes);
    const about = redactor.json({ content_type: headers["content-type"] ?? "", location });
    const size = { truncated: body.length > request.maxBytes, bytes: content.length };
    return { url: redactor.text(url.href), method: request.method, status, ...about, ...size, content };
  } catch (cause) {
    const error = cause instanceof PrivateAddress
      ? new Failure("denied", `${cause.message}; deny_private_ips in ${sourceOf(request.profile)} refuses those`)
      : cause;
    const code = error instanceof Failure ? error.code : error instanceof UsageError ? "invalid_request" : "cancelled";
    const url = request.url.replace(/\/\/[^/]*@/, "//");
    report({ method: request.method, url, status: 0, error: messageOf(error), error_code: code });
    throw redactor.error(error);
  }
}

function prepare({ config, grant, resolve }: Broker, request: BrokeredRequest): HttpRequest {
  const url = URL.parse(request.url);
  if (!url?.host) {
    throw new UsageError(`Cannot fetch ${quote(request.url)}: expected a URL such as https://example.com`);
  }
  const id = request.profile === undefined ? undefined : grantedId(grant, request.profile);
  const profile = id === undefined ? undefined : config.auth_profiles[id];
  const guard = config.guard.network.url_fetch;
  const rules: Rules = profile?.allow ?? { ...guard, url_prefixes: guard.allowed_url_prefixes };
  return {
    ...request,
    url,
    headers: {
      ...request.body && { "content-type": contentTypeOf(request.body) },
      ...checkHeaders(request.headers, profile?.bindings.url_fetch),
      ...profile && credentialHeader(id!, profile.bindings.url_fetch, resolveSecret(config, id!)),
    },
    checkHop(hop) {
      const why = profile && hop.url.origin !== url.origin
        ? `a redirect leads there, and the key stays with ${url.origin}`
        : objectionTo(hop, rules, sourceOf(id));
      if (why) throw new Failure("denied", `Cannot fetch ${quote(hop.url.href)}: ${why}`);
    },
    allowPrivate: () => !rules.deny_private_ips,
    maxRedirects: rules.follow_redirects ? MAX_REDIRECTS : 0,
    useProxy: rules.allow_proxy,
    maxBytes: request.maxBytes + LOOKAHEAD_BYTES,
    truncate: true,
    resolve,
  };
}

function contentTypeOf(body: string | Uint8Array): string {
  if (typeof body !== "string") return "application/octet-stream";
  return /^\s*[[{]/.test(body) ? "application/json" : "text/plain; charset=utf-8";
}

/** The config section that the rules come from. */
function sourceOf(profile: string | undefined): string {
  return profile === undefined ? "guard.network.url_fetch" : `auth_profiles.${profile}.allow`;
}

function grantedId(grant: Grant, written: string): string {
  const id = findId(grant, written);
  if (id === undefined) throw new Failure("denied", refusalOf(grant, written));
  return id;
}

function objectionTo({ url, method }: Hop, { url_prefixes, methods }: Rules, source: string): string | undefined {
  if (!url_prefixes.some((prefix) => matchesPrefix(url, prefix))) {
    return `it is outside the URL prefixes of ${source} (${url_prefixes.join(", ") || "none"})`;
  }
  // Many web frameworks let `_method` in the query replace the method.
  const barred = methods && [method, ...url.searchParams.getAll("_method")]
    .find((asked) => !methods.includes(asked.toUpperCase()));
  if (barred !== undefined) {
    return `the method ${quote(barred)} is not among those of ${source} (${methods!.join(", ")})`;
  }
}
