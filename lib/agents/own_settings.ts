// Reads the user's own settings for an agent, to learn what else they need from HOME.
import { parse } from "jsonc-parser";
import { fieldsOf } from "../acp/fields.ts";
import type { Options } from "../acp/dialect.ts";
import { resolveUserPath } from "../base/paths.ts";
import { readSmallFile, trace } from "../sandbox/links.ts";

const SCRIPT = /\.([cm]?[jt]s|py|rb|pl|sh|bash|zsh)$/;
const PATH = /(?<![^\s"'`=(<[,])(~|\$HOME|\$\{HOME\})?"?\/[^\s"'`\\;|&<>(),\]]+/g;
const QUOTED_PATH = /(?<=["'])(~|\$HOME|\$\{HOME\})?\/[^"'\\\n]+(?=\\?["'])/g;

/** The keys of JSON with comments. What does not parse is left for the agent to complain of. */
export function jsonIn(text = ""): Options {
  return fieldsOf(parse(text.trim()));
}

export function jsonFile(path: string): Options {
  return jsonIn(readSmallFile(path));
}

/** The files that a command line, or any text, names by an absolute path or from HOME. */
export function filesNamedIn(text: string): string[] {
  return [...text.match(PATH) ?? [], ...text.match(QUOTED_PATH) ?? []]
    .map((word) => resolveUserPath(word.replace(/^\$\{?HOME\}?"?/, "~").replace(/^"/, "")))
    .filter((path) => trace(path).stats?.isFile());
}

/** Of those, the programs. A hook's or a server's other arguments may name its secrets. */
export function scriptsNamedIn(text: string): string[] {
  return filesNamedIn(text).filter((path) => SCRIPT.test(path) || trace(path).stats!.mode & 0o100);
}
