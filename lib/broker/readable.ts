// A response body as text that a model or a person can read.
import { decodeText, KIB } from "../base/text.ts";
import type { BrokeredResponse } from "./broker.ts";

export function isHtml(contentType: string): boolean {
  return /^\s*(text\/html|application\/xhtml\+xml)\b/i.test(contentType);
}

/** The body as text, or `undefined` if it is binary. Decoding can bring a secret together, so redact the result. */
export async function bodyText({ body, contentType }: BrokeredResponse): Promise<string | undefined> {
  const charset = /;\s*charset="?(?!utf-?8)([\w:.-]+)/i.exec(contentType)?.[1];
  const text = charset ? await decodeAs(body, charset) : decodeText(body);
  const head = text.slice(0, 8 * KIB);
  return head.includes("\0") || head.split("\ufffd").length > 2 + head.length / 10 ? undefined : text;
}

async function decodeAs(bytes: Uint8Array, charset: string): Promise<string> {
  const { legacyHookDecode, normalizeEncoding } = await import("@exodus/bytes/encoding.js");
  return legacyHookDecode(bytes, normalizeEncoding(charset) ?? "utf-8");
}
