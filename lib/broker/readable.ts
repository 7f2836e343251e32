// A response body as text that a model or a person can read.
import { decodeText, KIB } from "../base/text.ts";
import type { BrokeredResponse } from "./broker.ts";

const MAX_LINKS = 50;
const MAX_HTML_DEPTH = 400;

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

/** A page without its markup. The first links keep their targets, made absolute. */
export async function htmlToText(html: string, pageUrl: string): Promise<string> {
  const { convert } = await import("html-to-text");
  let links = 0;
  return convert(html, {
    wordwrap: false,
    limits: { maxDepth: MAX_HTML_DEPTH, maxInputLength: html.length },
    formatters: {
      link(element, walk, builder) {
        walk(element.children, builder);
        const href: string = element.attribs?.href ?? "#";
        const target = links < MAX_LINKS && !href.startsWith("#") ? URL.parse(href, pageUrl) : null;
        if (!target?.protocol.startsWith("http")) return;
        links++;
        builder.addInline(` [${target.href}]`);
      },
      cell(element, walk, builder) {
        walk(element.children, builder);
        builder.addInline(" | ");
      },
    },
    selectors: [
      { selector: "a", format: "link" },
      { selector: "tr", format: "block", options: { leadingLineBreaks: 1, trailingLineBreaks: 1 } },
      ...["td", "th"].map((selector) => ({ selector, format: "cell" })),
      ...["img", "svg", "template"].map((selector) => ({ selector, format: "skip" })),
      ...[1, 2, 3, 4, 5, 6].map((level) => ({ selector: `h${level}`, options: { uppercase: false } })),
    ],
  });
}
