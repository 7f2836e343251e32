import { isUtf8 } from "node:buffer";
import { createReadStream } from "node:fs";
import { dirname } from "node:path";
import process from "node:process";
import { errorCodeOf, Failure, hasCode, messageOf, quote, UsageError } from "../../base/errors.ts";
import { realPath, resolveUserPath } from "../../base/paths.ts";
import { readCapped } from "../../base/streams.ts";
import { decodeText, MIB } from "../../base/text.ts";
import type { Broker, Fetched } from "../../broker/broker.ts";
import { grantProfiles } from "../../broker/grants.ts";
import { isHtml, readableText } from "../../broker/readable.ts";
import { secretsOf, withPatterns } from "../../broker/secrets.ts";
import { HTTP_METHODS } from "../../config/broker_schema.ts";
import type { Config } from "../../config/schema.ts";
import { fetchUrl, statusFailure, type UrlFetchInput } from "../../tools/url_fetch.ts";
import { interruption } from "../interruption.ts";
import { note, print, printable, printJson } from "../output.ts";
import { AT_TERMINAL } from "../terminal.ts";

interface FetchFlags {
  authProfile?: string;
  method?: string;
  header?: string[];
  data?: string;
  output?: string;
  raw?: boolean;
  maxBytes?: number;
  timeout?: number;
  json?: boolean;
}

const MAX_REQUEST_BYTES = 100 * MIB;

export async function runFetch(url: string, flags: FetchFlags, config: Config): Promise<void> {
  let result: Omit<Fetched, "content"> & { body?: string } | undefined;
  try {
    const grant = grantProfiles(config, { requested: flags.authProfile === undefined ? [] : [flags.authProfile] });
    const redactor = await withPatterns(secretsOf(config).redactor, config);
    const fetched = await fetchAsAsked(url, flags, { config, grant, redactor });
    const readText = (): Promise<string | undefined> => readableText(fetched, redactor, flags.raw);
    const { content: _content, ...about } = fetched;
    result = about;
    if (!flags.json) await show(fetched, readText, flags);
    else if (!result.download_path) result.body = await readText();
    const failure = statusFailure(result);
    if (failure) throw failure;
    if (result.truncated) {
      throw new Failure("truncated", "The body was cut at the size limit: raise --max-bytes, or save it with --output");
    }
    if (flags.json) printJson({ ...result, error: "", error_code: "" });
  } catch (error) {
    if (flags.json) printJson({ ...result, error: messageOf(error), error_code: errorCodeOf(error) });
    throw error;
  }
}

async function fetchAsAsked(url: string, flags: FetchFlags, broker: Broker): Promise<Fetched> {
  const file = flags.output === undefined ? undefined : realPath(resolveUserPath(flags.output));
  const input: UrlFetchInput = {
    url,
    method: flags.method === undefined ? undefined : methodOf(flags.method),
    auth_profile: broker.grant[0],
    headers: Object.fromEntries((flags.header ?? []).map(headerOf)),
    body: flags.data?.startsWith("@") ? await readData(flags.data.slice(1)) : flags.data,
    download_path: file,
  };
  applyLimits(broker.config, flags);
  const folder = dirname(file ?? "/");
  const policy = { cwd: folder, readRoots: [], writeRoots: [folder], denyPaths: [] };
  const downloads = file === undefined ? undefined : { policy: () => policy, resolve: () => file };
  return fetchUrl(input, broker, { signal: interruption(), progress: () => {} }, downloads);
}

/** Unlike a model's arguments, the user's flags may raise the limits. */
function applyLimits(config: Config, { maxBytes, timeout }: FetchFlags): void {
  if (maxBytes === 0 || timeout === 0) throw new UsageError("--max-bytes and --timeout must be more than 0");
  const limits = config.tools.url_fetch;
  if (maxBytes) limits.max_bytes = limits.max_bytes_download = maxBytes;
  if (timeout) limits.timeout = timeout;
}

function methodOf(written: string): UrlFetchInput["method"] {
  const method = HTTP_METHODS.find((known) => known === written.toUpperCase());
  if (!method) throw new UsageError(`Cannot use the method ${quote(written)}: expected ${HTTP_METHODS.join(", ")}`);
  return method;
}

function headerOf(line: string): [string, string] {
  const colon = line.indexOf(":");
  if (colon < 1) throw new UsageError('Cannot read a --header: expected "Name: value"');
  return [line.slice(0, colon), line.slice(colon + 1).trim()];
}

async function readData(path: string): Promise<string | Uint8Array> {
  try {
    const source = path === "-" ? process.stdin : createReadStream(resolveUserPath(path));
    const { body, truncated } = await readCapped(source, MAX_REQUEST_BYTES);
    if (truncated) throw new Error(`it is larger than ${MAX_REQUEST_BYTES / MIB} MiB`);
    return isUtf8(body) ? decodeText(body) : body;
  } catch (cause) {
    const reason = hasCode(cause, "ENOENT") ? "no such file" : messageOf(cause);
    throw new UsageError(`Cannot read the body from ${quote(path)}: ${reason}`, { cause });
  }
}

/** A pipe gets the bytes as they came, and a terminal gets text that it cannot mistake for commands. */
async function show(result: Fetched, readText: () => Promise<string | undefined>, { raw }: FetchFlags): Promise<void> {
  if (result.download_path) return note(`Saved ${result.bytes} bytes to ${printable(result.download_path)}`);
  const text = AT_TERMINAL.stdout || (isHtml(result.content_type) && !raw) ? await readText() : undefined;
  if (text === undefined) {
    if (AT_TERMINAL.stdout) throw new Failure("not_text", "The body is not text: save it with --output, or pipe it");
    return print(result.content);
  }
  const lines = text === "" || text.endsWith("\n") ? text : `${text}\n`;
  print(AT_TERMINAL.stdout ? printable(lines) : lines);
}
