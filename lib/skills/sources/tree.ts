// Skills in a listing of files, which a folder, a git commit and the built-in skills all give.
import { posix } from "node:path";
import { messageOf, quote } from "../../base/errors.ts";
import { decodeText } from "../../base/text.ts";
import type { Risk } from "../review/risk.ts";
import { foldName, SKILL_FILE, skillFileAmong, type SkillWarning } from "../skill.ts";
import { admission, type Candidate, type Contents, describe, type SkillFile, skillFile } from "./bundle.ts";
import { type Nesting, skillFolders } from "./layout.ts";
import type { Source } from "./source.ts";

const MAX_LINK_BYTES = 4096;

export interface Entry {
  path: string;
  /** `other` is a submodule, a device or a folder that is never entered. */
  kind: "file" | "link" | "other";
  size: number;
  executable: boolean;
}

export interface Tree {
  /** The name of a skill at the top that gives none. */
  name: string;
  commit?: string;
  entries: Entry[];
  /** The content of each file, or the target of each link. */
  read(entries: Entry[]): Promise<Uint8Array[]>;
  sourceOf(folder: string): Source;
}

export interface Offer {
  candidates: Candidate[];
  warnings: SkillWarning[];
}

/** The skills at or under `within`. */
export async function offerOf(
  tree: Tree,
  within: string,
  maxBytes: number,
  isPart?: Nesting["isPart"],
): Promise<Offer> {
  const candidates = new Map<string, Candidate>();
  const warnings: SkillWarning[] = [];
  const inside = within ? tree.entries.filter(({ path }) => path.startsWith(`${within}/`)) : tree.entries;
  const nesting = { topName: tree.name, topText: await topTextOf(tree, inside, maxBytes), isPart };
  for (const [folder, entries] of skillFolders(inside, nesting)) {
    const mainName = skillFileAmong([...entries.keys()])!;
    const main = entries.get(mainName)!;
    entries.delete(mainName);
    try {
      if (main.kind !== "file") throw new Error("it is not a regular file");
      const folderName = posix.basename(folder) || tree.name;
      const admit = admission(folderName, maxBytes);
      admit(SKILL_FILE, main.size);
      const bytes = (await tree.read([main]))[0]!;
      const metadata = describe(bytes, folderName);
      if (candidates.has(foldName(metadata.name))) throw new Error(`an earlier skill is named ${quote(metadata.name)}`);
      const collect = (): Promise<Contents> => collectFiles(tree, entries, skillFile(bytes, main.executable), admit);
      const source = tree.sourceOf(folder);
      candidates.set(foldName(metadata.name), { ...metadata, source, commit: tree.commit, collect });
    } catch (error) {
      warnings.push({ path: main.path, message: `Skipped: ${messageOf(error)}` });
    }
  }
  return { candidates: [...candidates.values()], warnings };
}

/** `undefined` unless a usable SKILL.md lies at the top. */
async function topTextOf(tree: Tree, entries: Entry[], maxBytes: number): Promise<string | undefined> {
  const name = skillFileAmong(entries.map(({ path }) => path));
  const main = entries.find(({ path }) => path === name);
  if (main?.kind !== "file" || main.size > maxBytes) return undefined;
  const [bytes] = await tree.read([main]);
  try {
    return describe(bytes!, tree.name).text;
  } catch {
    return undefined;
  }
}

async function collectFiles(
  tree: Tree,
  entries: Map<string, Entry>,
  main: SkillFile,
  admit: (path: string, size: number) => void,
): Promise<Contents> {
  const wanted: [string, Entry][] = [];
  const risks: Risk[] = [];
  const leaveOut = (file: string, message: string): number =>
    risks.push({ severity: "medium", rule: "not-copied", file, line: 1, message });
  for (const [path, entry] of entries) {
    const target = entry.kind === "link" && entry.size < MAX_LINK_BYTES && decodeText((await tree.read([entry]))[0]!);
    const copies = target ? linkedEntries(path, target, entries) : entry.kind === "file" && [[path, entry] as const];
    if (!copies) leaveOut(path, "A submodule, a device or node_modules is not copied");
    else if (copies.length === 0) leaveOut(path, `The link to ${quote(target)} leads to no other file of the skill`);
    for (const [copy, original] of copies || []) {
      admit(copy, original.size);
      wanted.push([copy, original]);
    }
  }
  const contents = await tree.read(wanted.map(([, entry]) => entry));
  const files = new Map([[SKILL_FILE, main]]);
  wanted.forEach(([path, { executable }], index) => files.set(path, skillFile(contents[index]!, executable)));
  return { files, risks };
}

/** Links are resolved in the skill's own listing, never on disk, so none can reach outside it. */
function linkedEntries(link: string, target: string, entries: Map<string, Entry>): (readonly [string, Entry])[] {
  if (posix.isAbsolute(target)) return [];
  const path = posix.join(posix.dirname(link), target).replace(/\/$/, "");
  const direct = entries.get(path);
  if (direct) return direct.kind === "file" ? [[link, direct]] : [];
  return [...entries].filter(([inner, { kind }]) => kind === "file" && inner.startsWith(`${path}/`))
    .map(([inner, entry]) => [link + inner.slice(path.length), entry]);
}
