// Which other files a skill on a web server needs. A server gives no listing, so the text has to say.
import { Failure, quote } from "../../base/errors.ts";
import { isRecord } from "../../base/records.ts";
import { parseFrontMatter } from "../front_matter.ts";
import { checkFilePath } from "../store/names.ts";
import { decodePath } from "./source.ts";

const USUAL_FOLDER = "(?:scripts|references?|assets|templates|examples|resources)";
const MARKDOWN_LINK = /\]\( *(?:<([^<>\n]{1,500})>|([^\s()<>]{1,500}))|^ {0,3}\[[^\]\n^]{1,200}\]: +(\S{1,500})/gm;
const PATH_IN_TEXT = new RegExp(
  `(?:^|[\\s\`"'(]|\\}/)((?:\\./|${USUAL_FOLDER}/)[\\p{L}\\p{N}_./-]{1,200}\\.[A-Za-z]\\w{0,7})`,
  "gmu",
);
const URL_IN_TEXT = /https?:\/\/[^\s<>"'`()|]{1,500}\.(?:md|txt|json|ya?ml|sh|py|[cm]?js|ts)(?![\w/?])/g;
/** A full URL further down the same site is more likely an API or a page than a part of the skill. */
const NEAR = new RegExp(`^(?:[^/]+$|${USUAL_FOLDER}/)`);

export interface Reference {
  url: URL;
  /** In the skill; `undefined` for a link that leaves its folder. */
  path?: string;
  /** Where in the text it stands; `undefined` for a declared file, which has to exist. */
  offset?: number;
}

/** The front matter's `files`: each a relative path, a URL, or `{ url, path }`. */
export function declaredFiles(text: string, base: URL): Reference[] {
  const { files, metadata } = parseFrontMatter(text)?.fields ?? {};
  const items = [files, isRecord(metadata) ? metadata.files : undefined]
    .flatMap((value) => typeof value === "string" ? value.split(/[\s,]+/) : value).filter(Boolean);
  return items.map((item) => {
    const { url: address, path: named } = isRecord(item) ? item : { url: item, path: undefined };
    const written = String(address ?? named);
    const url = URL.parse(written, base.href);
    if (!url) throw new Failure("invalid_skill", `Cannot fetch the declared file ${quote(written)}: it is not a URL`);
    const fallback = URL.canParse(written) ? pathUnder(base, url) ?? url.pathname.split("/").at(-1) : written;
    const path = String(named ?? fallback).replace(/^\.\//, "");
    checkFilePath(path);
    return { url, path };
  });
}

/** The relative links to files in Markdown at `from`, in the skill at `base`. */
export function markdownLinks(text: string, from: URL, base: URL): Reference[] {
  return referencesIn(text, MARKDOWN_LINK, from, base);
}

/** Those links, and the files that the text names by a usual path or by a URL beside the skill. */
export function linkedFiles(text: string, from: URL, base: URL): Reference[] {
  const named = [PATH_IN_TEXT, URL_IN_TEXT].flatMap((pattern) => referencesIn(text, pattern, base, base));
  return [...markdownLinks(text, from, base), ...named];
}

function referencesIn(text: string, pattern: RegExp, from: URL, base: URL): Reference[] {
  return [...text.matchAll(pattern)].flatMap((match) => {
    const written = match[1] ?? match[2] ?? match[3] ?? match[0];
    const url = URL.parse(written, from.href);
    if (!url || written.startsWith("#") || !/\.\w+$/.test(url.pathname)) return [];
    url.hash = "";
    const path = pathUnder(base, url);
    const isFull = URL.canParse(written) || written.startsWith("//");
    if (isFull && (pattern !== URL_IN_TEXT || !NEAR.test(path ?? ""))) return [];
    return { url, path, offset: match.index + match[0].indexOf(written) };
  });
}

function pathUnder(base: URL, url: URL): string | undefined {
  const folder = new URL(".", base).pathname;
  const isUnder = url.origin === base.origin && url.pathname.startsWith(folder);
  return isUnder ? decodePath(url.pathname.slice(folder.length)) : undefined;
}
