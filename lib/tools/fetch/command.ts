// What `mistermorph fetch` does, for the user or for a script in a sandbox.
import { type Buffer, isUtf8 } from "node:buffer";
import { errorCodeOf, Failure, hasCode, messageOf, quote, UsageError } from "../../base/errors.ts";
import { printable, printableJson } from "../../base/printable.ts";
import type { Capped } from "../../base/streams.ts";
import { decodeText, MIB } from "../../base/text.ts";
import type { Broker, Fetched } from "../../broker/broker.ts";
import { isHtml, readableText } from "../../broker/readable.ts";
import type { Redactor } from "../../broker/redactor.ts";
import { HTTP_METHODS } from "../../config/broker_schema.ts";
import { type Downloads, fetchUrl, statusFailure, type UrlFetchInput } from "../url_fetch.ts";
import type { FetchFlags } from "./flags.ts";

const MAX_REQUEST_BYTES = 100 * MIB;

/** Whoever ran the command, with their own files and streams. */
export interface Caller extends Downloads {
  broker(): Promise<Broker>;
  /** The path `-` is stdin. */
  read(path: string, maxBytes: number): Promise<Capped>;
  /** Asked for once the input is read. */
  signal(): AbortSignal;
  isAtTerminal: boolean;
  print(content: string | Uint8Array): void;
  note(line: string): void;
}

/** Rejects unless a whole body came with a status of 2xx, after printing what did come. */
export async function runFetch(url: string, flags: FetchFlags, caller: Caller): Promise<void> {
  let result: Omit<Fetched, "content"> & { body?: string } | undefined;
  try {
    const broker = await caller.broker();
    const input = await inputOf(url, flags, caller);
    const fetched = await fetchUrl(input, broker, { signal: caller.signal(), progress: () => {} }, caller);
    const { content: _content, ...about } = fetched;
    result = about;
    if (!flags.json) await show(fetched, broker.redactor, flags, caller);
    else if (!result.download_path) result.body = await readableText(fetched, broker.redactor, flags.raw);
    const failure = statusFailure(result);
    if (failure) throw failure;
    if (result.truncated) {
      throw new Failure("truncated", "The body was cut at the size limit: raise --max-bytes, or save it with --output");
    }
    if (flags.json) caller.print(printableJson({ ...result, error: "", error_code: "" }));
  } catch (error) {
    if (flags.json) caller.print(printableJson({ ...result, error: messageOf(error), error_code: errorCodeOf(error) }));
    throw error;
  }
}

async function inputOf(url: string, flags: FetchFlags, caller: Caller): Promise<UrlFetchInput> {
  const { authProfile, method, header = [], data, output, maxBytes, timeout } = flags;
  if (maxBytes === 0 || timeout === 0) throw new UsageError("--max-bytes and --timeout must be more than 0");
  if (authProfile === "" || output === "") throw new UsageError("--auth-profile and --output must not be empty");
  return {
    url,
    method: method === undefined ? undefined : methodOf(method),
    auth_profile: authProfile,
    headers: Object.fromEntries(header.map(headerOf)),
    body: data?.startsWith("@") ? await readData(data.slice(1), caller) : data,
    download_path: output,
    max_bytes: maxBytes,
    timeout_seconds: timeout && timeout / 1000,
  };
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

async function readData(path: string, caller: Caller): Promise<string | Buffer> {
  try {
    const { body, truncated } = await caller.read(path, MAX_REQUEST_BYTES);
    if (truncated) throw new Error(`it is larger than ${MAX_REQUEST_BYTES / MIB} MiB`);
    return isUtf8(body) ? decodeText(body) : body;
  } catch (cause) {
    const reason = hasCode(cause, "ENOENT") ? "no such file" : messageOf(cause);
    throw new UsageError(`Cannot read the body from ${quote(path)}: ${reason}`, { cause });
  }
}

/** A pipe gets the bytes as they came, and a terminal gets text that it cannot mistake for commands. */
async function show(fetched: Fetched, redactor: Redactor, { raw }: FetchFlags, caller: Caller): Promise<void> {
  const { download_path, bytes, content, content_type } = fetched;
  if (download_path) return caller.note(`Saved ${bytes} bytes to ${printable(download_path)}`);
  const wantsText = caller.isAtTerminal || (isHtml(content_type) && !raw);
  const text = wantsText ? await readableText(fetched, redactor, raw) : undefined;
  if (text === undefined) {
    if (caller.isAtTerminal) throw new Failure("not_text", "The body is not text: save it with --output, or pipe it");
    return caller.print(content);
  }
  const lines = text === "" || text.endsWith("\n") ? text : `${text}\n`;
  caller.print(caller.isAtTerminal ? printable(lines) : lines);
}
