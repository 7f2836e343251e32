// An instruction file can take in others, as `@docs/style.md` or `@~/notes.md`.
import { dirname } from "node:path";
import { resolveUserPath } from "../base/paths.ts";
import { readSmallFile, trace } from "../sandbox/links.ts";
import type { Run } from "./adjustment.ts";

const MAX_DEPTH = 5;
const MAX_IMPORTS = 200;
/** Code is matched first, so that an `@` in it is passed over. */
const IMPORT = /```[^]*?```|`[^`\n]*`|(?<!\S)@((?:\\ |\S)*[^\s.,;:!?)])/g;
const PROSE = /\.(md|mdx|markdown|txt)$/i;

/** A file's text, or nothing if it may not be read at the wish of `importer`, which is a real path. */
export type Reader = (path: string, importer?: string) => string | undefined;

/** `text`, which is that of `file`, with each import that `read` allows in its place. `seen` holds real paths. */
export function withImports(text: string, file: string, read: Reader, seen = new Set<string>(), depth = 0): string {
  const { real } = trace(file);
  seen.add(real);
  return text.replaceAll(IMPORT, (whole, name?: string) => {
    if (!name || depth >= MAX_DEPTH || seen.size > MAX_IMPORTS) return whole;
    for (const folder of new Set([dirname(real), dirname(file)])) {
      const path = resolveUserPath(name.replaceAll("\\ ", " ").replace(/#.*/, ""), folder);
      if (seen.has(trace(path).real)) return name;
      const imported = read(path, real);
      if (imported !== undefined) return `${name}\n${withImports(imported, path, read, seen, depth + 1).trim()}\n`;
    }
    return whole;
  });
}

/** For the private copy of the user's own instructions, which lies elsewhere and so would lose its imports. */
export function inliningImports(name: string, { ownFile, isUsers }: Run): (text: string) => string {
  const read: Reader = (path) => PROSE.test(trace(path).real) && isUsers(path) && readSmallFile(path) || undefined;
  return (text) => isUsers(ownFile(name)) ? withImports(text, ownFile(name), read) : text;
}
