// A response body as text that a model or a person can read.
import { decodeText, KIB } from "../base/text.ts";
import type { Fetched } from "./broker.ts";
import type { Redactor } from "./redactor.ts";

export function isHtml(contentType: string): boolean {
  return /^\s*(text\/html|application\/xhtml\+xml)\b/i.test(contentType);
}

/** `undefined` if the body is binary. Decoding can bring a secret together, so the text is redacted again. */
export async function readableText(fetched: Fetched, redactor: Redactor, raw = false): Promise<string | undefined> {
  const { content, content_type, url } = fetched;
  const charset = /;\s*charset="?(?!utf-?8)([\w:.-]+)/i.exec(content_type)?.[1];
  const text = charset ? await decodeAs(content, charset) : decodeText(content);
  const head = text.slice(0, 8 * KIB);
  if (head.includes("\0") || head.split("\ufffd").length > 2 + head.length / 10) return undefined;
  return redactor.text(raw || !isHtml(content_type) ? text : (await import("./html.ts")).htmlToText(text, url));
}

async function decodeAs(bytes: Uint8Array, charset: string): Promise<string> {
  const { legacyHookDecode, normalizeEncoding } = await import("@exodus/bytes/encoding.js");
  return legacyHookDecode(bytes, normalizeEncoding(charset) ?? "utf-8");
}
