import { statSync } from "node:fs";
import { resolve } from "node:path";
import * as z from "zod";
import { Failure, quote, UsageError } from "../base/errors.ts";
import { type Broker, brokeredFetch, type BrokeredResponse } from "../broker/broker.ts";
import { bodyText, isHtml } from "../broker/readable.ts";
import { HTTP_METHODS } from "../config/broker_schema.ts";
import { writeConfined } from "../sandbox/files.ts";
import { checkAccess, type Policy } from "../sandbox/policy.ts";
import { defineTool, type Tool, type ToolContext } from "./tool.ts";

export interface UrlFetchOptions extends Broker {
  /** Where `download_path` may write; a relative one starts at its `cwd`. Without it there are no downloads. */
  readonly policy?: Policy;
  /** Where the other tools of the run take a path to be, if not simply from `cwd`. */
  resolvePath?(path: string): string;
}

export interface UrlFetchResult {
  url: string;
  method: string;
  status: number;
  content_type: string;
  /** Where a redirect that was not followed leads. */
  location?: string;
  truncated: boolean;
  bytes: number;
  download_path?: string;
  body?: string;
}

/** Redacted throughout. */
export interface Fetched {
  /** Without its `body`. */
  result: UrlFetchResult;
  /** The body before any decoding. */
  content: Uint8Array;
  /** The body as text, or `undefined` if it is binary. */
  readText(): Promise<string | undefined>;
}

const MAX_ERROR_BODY_LENGTH = 4000;

const schema = z.strictObject({
  url: z.string().describe("The http or https URL"),
  method: z.preprocess((value) => typeof value === "string" ? value.toUpperCase() : value, z.enum(HTTP_METHODS))
    .optional().describe("Default: GET, or POST with a body"),
  auth_profile: z.string().optional().describe("The id of the auth profile whose key is added to the request"),
  headers: z.object({}).catchall(z.string()).optional().describe("Such as Accept or Content-Type. Never credentials"),
  body: z.preprocess((value) => typeof value === "object" && value ? JSON.stringify(value) : value, z.string())
    .optional().describe("For POST, PUT and PATCH. JSON text is sent as application/json"),
  download_path: z.string().optional().describe("Save the body to this file, instead of returning it"),
  raw: z.boolean().optional().describe("Return HTML as it is, not as text"),
  timeout_seconds: z.number().min(0).optional().describe("Can only lower the configured limit"),
  max_bytes: z.int().min(0).optional().describe("Can only lower the configured limit"),
});

export type UrlFetchInput = Omit<z.output<typeof schema>, "body"> & { body?: string | Uint8Array };

export function urlFetchTool(options: UrlFetchOptions): Tool<UrlFetchResult> {
  return defineTool({
    name: "url_fetch",
    description: describe(options),
    schema,
    async run(input, context) {
      const { result, readText } = await fetchUrl(input, options, context);
      if (result.download_path) return result;
      const body = await readText();
      const failure = statusFailure(result, body?.slice(0, MAX_ERROR_BODY_LENGTH));
      if (failure) throw failure;
      return { ...result, body: body ?? `(${result.bytes} bytes that are not text; pass download_path to save them)` };
    },
  });
}

function describe({ config, grant }: Broker): string {
  const profiles = grant.map((id) => {
    const { methods, url_prefixes } = config.auth_profiles[id]!.allow;
    return `\n- ${id}: ${methods.join(", ")} under ${url_prefixes.join(", ")}`;
  });
  return "Makes an HTTP request and returns the response. HTML comes back as text. " +
    (profiles.length
      ? `To call a protected API, pass auth_profile: its key is added for you and never shown.${profiles.join("")}`
      : "This run has no auth profiles.");
}

/** The tool's work, whatever the status. */
export async function fetchUrl(
  input: UrlFetchInput,
  options: UrlFetchOptions,
  { signal, progress }: ToolContext,
): Promise<Fetched> {
  // Models fill the fields that they have no use for with "" or 0.
  const body = input.body?.length ? input.body : undefined;
  const method = input.method ?? (input.body?.length ? "POST" : "GET");
  if (body && method === "GET") throw new UsageError("Cannot send a body with GET: use POST, PUT or PATCH");
  const file = input.download_path ? downloadTarget(input.download_path, options) : undefined;
  const limits = options.config.tools.url_fetch;
  const maxBytes = Math.min(input.max_bytes || Infinity, file ? limits.max_bytes_download : limits.max_bytes);
  const response = await brokeredFetch(options, {
    url: input.url,
    method,
    profile: input.auth_profile || undefined,
    headers: input.headers ?? {},
    body,
    contentType: body && contentTypeOf(body),
    maxBytes,
    timeoutMs: Math.min((input.timeout_seconds || Infinity) * 1000, limits.timeout),
    signal,
    onProgress: (bytes, total) => progress(`Received ${bytes}${total ? ` of ${total}` : ""} bytes`),
  });
  const { url, status, contentType, location, truncated, body: content } = response;
  const result = { url, method, status, content_type: contentType, location, truncated, bytes: content.length };
  const fetched: Fetched = { result, content, readText: () => readable(response, input.raw, options) };
  if (!file || !isSuccess(status)) return fetched;
  if (truncated) throw new Failure("too_large", `Cannot download ${quote(url)}: it is over ${maxBytes} bytes`);
  writeConfined(options.policy!, file, content);
  return { ...fetched, result: { ...result, download_path: file } };
}

/** The error for a status outside 2xx. `detail` goes on the lines below its message. */
export function statusFailure({ method, url, status, location }: UrlFetchResult, detail?: string): Failure | undefined {
  if (isSuccess(status)) return undefined;
  const redirect = location && status < 400 ? `, a redirect to ${quote(location)}; follow_redirects is off` : "";
  return new Failure("http_error", `${method} ${url} answered ${status}${redirect}${detail ? `\n${detail}` : ""}`);
}

function isSuccess(status: number): boolean {
  return status >= 200 && status < 300;
}

/** Checked ahead of the request too, so that nothing is sent for a result that cannot be kept. */
function downloadTarget(path: string, { policy, resolvePath }: UrlFetchOptions): string {
  if (!policy) throw new Failure("denied", `Cannot write ${quote(path)}: this run has no folder for downloads`);
  const file = resolvePath?.(path) ?? resolve(policy.cwd, path);
  if (statSync(checkAccess(policy, file, "write"), { throwIfNoEntry: false })?.isFile() === false) {
    throw new Failure("not_a_file", `Cannot write ${quote(path)}: it is not a regular file`);
  }
  return file;
}

function contentTypeOf(body: string | Uint8Array): string {
  if (typeof body !== "string") return "application/octet-stream";
  return /^\s*[[{]/.test(body) ? "application/json" : "text/plain; charset=utf-8";
}

async function readable(response: BrokeredResponse, raw = false, { redactor }: Broker): Promise<string | undefined> {
  const text = await bodyText(response);
  if (text === undefined) return undefined;
  if (raw || !isHtml(response.contentType)) return redactor.text(text);
  const { htmlToText } = await import("../broker/html.ts");
  return redactor.text(htmlToText(text, response.url));
}
