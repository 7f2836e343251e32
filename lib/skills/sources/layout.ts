// Which folders of a source are skills, and which of two with one name is meant.
import { isIgnoredFolder, SKILL_FILE } from "../skill.ts";

/** Folders whose skills are samples or spare copies. */
const MATERIAL =
  /(^|\/)[._]*(examples?|samples?|demos?|templates?|tests?|testdata|fixtures?|docs?|references?|assets|resources|vendor|archived?|deprecated)_*\//i;
const COLLECTION = /(^|\/)skills\//i;

/** Whether a skill lies among samples. In a collection, `docs` may well be the name of a skill or a group. */
export function isSample(folder: string): boolean {
  return MATERIAL.test(folder.replace(/(?<=^|\/)skills\/.*/is, ""));
}

export interface Nesting {
  /** The name of the source's own folder. */
  topName: string;
  /** The SKILL.md at the top of the source, if there is a usable one. */
  topText?: string;
  /** Whether an installed skill holds this folder as a part of itself. */
  isPart?: (folder: string) => boolean;
}

/** The entries of each skill, by their path in it. Of two skills with one name, the earlier is meant. */
export function skillFolders<Entry extends { path: string }>(
  entries: Entry[],
  nesting: Nesting,
): [folder: string, Map<string, Entry>][] {
  const found = entries.filter(({ path }) => /(^|\/)skill\.md$/i.test(path) && !path.split("/").some(isIgnoredFolder))
    .map(({ path }) => path.slice(0, -SKILL_FILE.length));
  const skills = new Map<string, Map<string, Entry>>();
  for (const prefix of [...new Set(found)].sort()) {
    const outer = ownerOf(prefix, skills);
    if (outer === undefined || standsApart(prefix, outer, nesting)) skills.set(prefix, new Map());
  }
  for (const entry of entries) {
    const owner = ownerOf(entry.path, skills);
    if (owner !== undefined) skills.get(owner)!.set(entry.path.slice(owner.length), entry);
  }
  return [...skills].map(([prefix, files]): [string, Map<string, Entry>] => [prefix.slice(0, -1), files])
    .sort(([a], [b]) => rankOf(a) - rankOf(b) || depthOf(a) - depthOf(b) || (a < b ? -1 : 1));
}

/** The innermost of `prefixes` that `path` starts with. */
function ownerOf(path: string, prefixes: Map<string, unknown>): string | undefined {
  for (let end = path.length; end > 0;) {
    const prefix = path.slice(0, path.lastIndexOf("/", end - 1) + 1);
    if (prefixes.has(prefix)) return prefix;
    end = prefix.length - 1;
  }
  return prefixes.has("") ? "" : undefined;
}

/** A skill inside another is one of its files, unless it is in a collection, or the other is only the source's top. */
function standsApart(prefix: string, outer: string, { topName, topText, isPart }: Nesting): boolean {
  const isCollection = /(^|\/)skills\/$/i.test(outer || `${topName}/`);
  const inner = (isCollection ? "skills/" : "") + prefix.slice(outer.length, -1);
  if (outer === "" && topText === undefined) return true;
  if (isSample(inner) || isPart?.(prefix)) return false;
  return COLLECTION.test(inner) || (outer === "" && !topText!.includes(prefix));
}

function rankOf(folder: string): number {
  if (folder === "") return 0;
  if (MATERIAL.test(folder)) return 4;
  return /^skills\//i.test(folder) ? 1 : COLLECTION.test(folder) ? 2 : 3;
}

function depthOf(folder: string): number {
  return folder.split("/").length;
}
