import { Buffer } from "node:buffer";
import { isRecord } from "../base/records.ts";
import { SecretSearch } from "./search.ts";

export const REDACTED = "[redacted]";
const REDACTED_UTF16 = [...REDACTED].join("\0");
const WINDOW_BYTES = 64 * 1024;
/** The most that a stream holds back for a pattern to match in. */
const MAX_HELD_LENGTH = 1024 * 1024;

/** Redacts one text that arrives in pieces. */
export interface RedactingStream {
  /** What is safe to pass on so far, maybe nothing: an ending that could be the start of a secret is held back. */
  push(chunk: string): string;
  /** What was still held back. The stream can then take a new text. */
  end(): string;
}

/** What is hidden by its shape. */
export interface Patterns {
  redact(text: string): string;
  /** Whether a match is meant to run over several lines. */
  spanLines: boolean;
}

/** Replaces secrets, plain or encoded, with `[redacted]`. With no secrets, each method returns what it was given. */
export class Redactor {
  /** Without patterns, for what must stay whole: a task, a model's arguments, the signatures in its reply. */
  byValue: Redactor = this;
  #search?: SecretSearch;
  #patterns?: Patterns;

  /** Each secret has at least 4 characters. */
  constructor(secrets: string[]) {
    if (secrets.length) this.#search = new SecretSearch(secrets);
  }

  /** A copy that also hides what `patterns` match in text. They leave bytes, numbers and JSON keys alone. */
  with(patterns: Patterns): Redactor {
    const copy = new Redactor([]);
    [copy.byValue, copy.#search, copy.#patterns] = [this.byValue, this.#search, patterns];
    return copy;
  }

  text(text: string): string {
    const { safe } = this.#redact(text, text.length, false);
    return this.#patterns?.redact(safe) ?? safe;
  }

  /**
   * The first `limit` bytes, redacted. Pass more than those, so that a secret which the cut would split is seen whole.
   * Dropping an ending that merely looks like the start of one would let a caller guess it a letter at a time.
   */
  bytes(bytes: Uint8Array, limit = bytes.length): Uint8Array {
    if (!this.#search) return bytes.subarray(0, limit);
    const source = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
    const pieces: Uint8Array[] = [];
    let anyChanged = false;
    // A window at a time, so that a large download is never held as text.
    for (let start = 0, end = WINDOW_BYTES; start < Math.min(limit, source.length); end += WINDOW_BYTES) {
      const text = source.toString("latin1", start, end);
      const { safe, rest, changed } = this.#redact(text, limit - start, end < source.length);
      pieces.push(changed ? Buffer.from(safe, "latin1") : source.subarray(start, start + safe.length));
      anyChanged ||= changed;
      start += text.length - rest.length;
    }
    return anyChanged ? Buffer.concat(pieces) : bytes.subarray(0, limit);
  }

  /** A copy of a JSON value with its keys and values redacted. */
  json<T>(value: T): T {
    return this.#search || this.#patterns ? this.#copy(value) as T : value;
  }

  /** The same error, with its message redacted and without the stack and cause, which may repeat it. */
  error(error: unknown): unknown {
    if (!(this.#search || this.#patterns) || !(error instanceof Error)) return this.json(error);
    const value = this.text(error.message);
    return Object.defineProperties(error, { message: { value }, stack: { value }, cause: { value: undefined } });
  }

  stream(): RedactingStream {
    let held = "";
    const release = (text: string, more: boolean): string => {
      const { safe, rest } = this.#redact(text, text.length, more);
      held = rest;
      return safe;
    };
    const stream = { push: (chunk: string) => release(held + chunk, true), end: () => release(held, false) };
    return this.#patterns ? matchingIn(stream, this.#patterns) : stream;
  }

  #redact(text: string, limit: number, more: boolean): { safe: string; rest: string; changed: boolean } {
    let safe = "", copied = 0, from = 0;
    for (let found; (found = this.#search?.next(text, from)) && found.start < limit;) {
      if (more && found.open) {
        limit = found.start;
        break;
      }
      from = Math.max(found.start + 1, found.end);
      if (found.end < 0) continue;
      safe += text.slice(copied, found.start) + (text[found.start + 1] === "\0" ? REDACTED_UTF16 : REDACTED);
      copied = found.end;
    }
    return { safe: safe + text.slice(copied, limit), rest: text.slice(limit), changed: copied > 0 };
  }

  #copy(value: unknown): unknown {
    if (typeof value === "string") return this.text(value);
    if (typeof value === "number") return this.byValue.text(String(value)) === String(value) ? value : REDACTED;
    if (Array.isArray(value)) return value.map((item) => this.#copy(item));
    if (!isRecord(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [this.byValue.text(key), this.#copy(item)]));
  }
}

/** Nothing tells where a match might start, so text is held until its line ends, or until all of it has come. */
function matchingIn(stream: RedactingStream, { redact, spanLines }: Patterns): RedactingStream {
  let held = "";
  const release = (length: number): string => {
    const text = held.slice(0, length);
    held = held.slice(length);
    return redact(text);
  };
  return {
    push(chunk) {
      const text = stream.push(chunk);
      held += text;
      if (spanLines && held.length <= MAX_HELD_LENGTH) return "";
      if (text.includes("\n")) return release(held.lastIndexOf("\n") + 1);
      return held.length > MAX_HELD_LENGTH ? release(held.length) : "";
    },
    end() {
      held += stream.end();
      return release(held.length);
    },
  };
}
