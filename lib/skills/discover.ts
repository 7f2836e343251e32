import { basename } from "node:path";
import { messageOf, quote } from "../base/errors.ts";
import { metadataOf } from "./front_matter.ts";
import { privateFolderTest } from "./private_folders.ts";
import { readFrontMatter } from "./read_skill.ts";
import { type Location, scanRoots } from "./scan.ts";
import { foldName, NOT_UTF8, type Skill, type SkillWarning } from "./skill.ts";

export interface Discovered {
  /** In the order of their roots, then by path. */
  found: Map<Skill, Location>;
  /** By folded id, else name, else folder name. */
  byWord: Map<string, Skill>;
  /** The real roots that may be made readable as a whole. */
  openRoots: string[];
  warnings: SkillWarning[];
}

/** Reads the metadata of every skill under `roots`, which must exist. No skill may take in one of `ownPaths`. */
export function discover(roots: string[], ownPaths: string[]): Discovered {
  const isPrivate = privateFolderTest(ownPaths);
  const { locations, warnings } = scanRoots(roots, isPrivate);
  const warn = (path: string, message: string): number => warnings.push({ path, message });
  const found = new Map<Skill, Location>();
  const byWord = new Map<string, Skill>();
  for (const location of locations) {
    try {
      const earlier = byWord.get(foldName(location.id));
      if (earlier) throw new Error(`duplicate id ${quote(location.id)}; ${quote(earlier.file_path)} is used`);
      const skill = readSkill(location);
      if (!skill.description) warn(location.file, "No description, so a model cannot tell when to use it");
      const isDamaged = (skill.name + skill.description).includes("\ufffd");
      if (isDamaged) warn(location.file, `Some characters are lost, as it is ${NOT_UTF8}`);
      found.set(skill, location);
      byWord.set(foldName(skill.id), skill);
    } catch (error) {
      warn(location.file, `Skipped: ${messageOf(error)}`);
    }
  }
  for (const skill of found.keys()) {
    const owner = byWord.getOrInsert(foldName(skill.name), skill);
    if (owner === skill) continue;
    const fix = `call this one by its id, ${quote(skill.id)}`;
    warn(skill.file_path, `Duplicate name ${quote(skill.name)} means ${quote(owner.file_path)}; ${fix}`);
  }
  for (const skill of found.keys()) byWord.getOrInsert(foldName(basename(skill.id)), skill);
  const openRoots = [...new Set(locations.map(({ root }) => root))].filter((root) => !isPrivate(root));
  return { found, byWord, openRoots, warnings };
}

function readSkill({ id, file, fileTarget }: Location): Skill {
  const frontMatter = readFrontMatter(file);
  // Otherwise a link named SKILL.md could make any file readable.
  if (fileTarget && !(frontMatter && /\.md$/i.test(fileTarget))) {
    throw new Error(`it links to ${quote(fileTarget)}, which is not a skill file`);
  }
  const { name, description, auth_profiles } = metadataOf(frontMatter?.fields ?? {}, basename(id));
  return { id, name, description, file_path: file, auth_profiles };
}
