import { statSync } from "node:fs";
import * as z from "zod";
import { Failure, quote, UsageError } from "../base/errors.ts";
import { type Broker, brokeredFetch, type Fetched } from "../broker/broker.ts";
import { readableText } from "../broker/readable.ts";
import { HTTP_METHODS } from "../config/broker_schema.ts";
import { writeConfined } from "../sandbox/files.ts";
import { checkAccess } from "../sandbox/policy.ts";
import { defineTool, type Tool, type ToolContext } from "./tool.ts";
import type { Workspace } from "./workspace.ts";

/** Where a body may be saved. */
export interface Downloads {
  /** The file that `path` means. Rejects if it cannot be written, so that nothing is sent for a result that is lost. */
  target(path: string): string | Promise<string>;
  save(file: string, content: Uint8Array): void | Promise<void>;
}

/** Only a download pays for the policy. */
type Folders = Pick<Workspace, "policy" | "resolve">;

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

export function urlFetchTool(broker: Broker, folders?: Folders): Tool {
  const downloads = folders && downloadsIn(folders);
  return defineTool({
    name: "url_fetch",
    description: describe(broker),
    schema,
    async run(input, context) {
      const { content, ...result } = await fetchUrl(input, broker, context, downloads);
      if (result.download_path) return result;
      const body = await readableText({ ...result, content }, broker.redactor, input.raw);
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
  broker: Broker,
  { signal, progress }: ToolContext,
  downloads?: Downloads,
): Promise<Fetched> {
  // Models fill the fields that they have no use for with "" or 0.
  const body = input.body?.length ? input.body : undefined;
  const method = input.method ?? (body ? "POST" : "GET");
  if (body && method === "GET") throw new UsageError("Cannot send a body with GET: use POST, PUT or PATCH");
  const path = input.download_path;
  if (path && !downloads) {
    throw new Failure("denied", `Cannot write ${quote(path)}: this run has no folder for downloads`);
  }
  const file = path && await downloads!.target(path);
  const limits = broker.config.tools.url_fetch;
  const maxBytes = Math.min(input.max_bytes || Infinity, file ? limits.max_bytes_download : limits.max_bytes);
  const fetched = await brokeredFetch(broker, {
    url: input.url,
    method,
    profile: input.auth_profile || undefined,
    headers: input.headers ?? {},
    body,
    maxBytes,
    timeoutMs: Math.min((input.timeout_seconds || Infinity) * 1000, limits.timeout),
    signal,
    onProgress: (bytes, total) => progress(`Received ${bytes}${total ? ` of ${total}` : ""} bytes`),
  });
  if (!file || !isSuccess(fetched.status)) return fetched;
  if (fetched.truncated) {
    throw new Failure("too_large", `Cannot download ${quote(fetched.url)}: it is over ${maxBytes} bytes`);
  }
  await downloads!.save(file, fetched.content);
  return { ...fetched, download_path: file };
}

/** The error for a status outside 2xx. `detail` goes on the lines below its message. */
export function statusFailure(
  { method, url, status, location }: Omit<Fetched, "content">,
  detail?: string,
): Failure | undefined {
  if (isSuccess(status)) return undefined;
  const redirect = location && status < 400 ? `, a redirect to ${quote(location)}; follow_redirects is off` : "";
  return new Failure("http_error", `${method} ${url} answered ${status}${redirect}${detail ? `\n${detail}` : ""}`);
}

function isSuccess(status: number): boolean {
  return status >= 200 && status < 300;
}

export function downloadsIn({ policy, resolve }: Folders): Downloads {
  return {
    target(path) {
      const file = resolve(path);
      if (statSync(checkAccess(policy(), file, "write"), { throwIfNoEntry: false })?.isFile() !== false) return file;
      throw new Failure("not_a_file", `Cannot write ${quote(path)}: it is not a regular file`);
    },
    save: (file, content) => writeConfined(policy(), file, content),
  };
}
