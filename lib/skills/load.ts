import { existsSync, statSync } from "node:fs";
import { quote, UsageError } from "../base/errors.ts";
import { isInside, resolveUserPath } from "../base/paths.ts";
import type { SkillsConfig } from "../config/skills_config.ts";
import { buildCatalogue } from "./catalogue.ts";
import type { Discovered } from "./discover.ts";
import { mentionedSkills } from "./mentions.ts";
import { foldName, type Skill, type SkillWarning, unknownSkill } from "./skill.ts";

/** Up to this many skills are opened folder by folder. Each path costs the sandbox a mount or a rule. */
const MAX_SEPARATE_FOLDERS = 16;

/** What is on disk and what the config loads. One serves any number of tasks. */
export interface SkillLibrary extends Discovered {
  enabled: boolean;
  /** Every skills root, existing or not. */
  roots: string[];
  /** Those that `skills.load` chooses. */
  configured: Skill[];
  /** While skills are off: a warning for each installed skill that a task names. */
  unloadedIn?(task: string): SkillWarning[];
}

export interface SkillRequest {
  /** Searched for `$name`. */
  task?: string;
  /** From `--skill`. An unknown one is a `UsageError`. */
  named?: string[];
}

export interface LoadedSkills {
  skills: Skill[];
  named: Skill[];
  warnings: SkillWarning[];
  roots: string[];
  /** The prompt text; empty when there are no skills. */
  catalogue: string;
  /** The real paths that must be readable in the sandbox. */
  readPaths: string[];
}

/** The folder that skills are installed in, and the first root. */
export function skillsFolder(config: SkillsConfig): string {
  return resolveUserPath(config.skills.dir_name, config.file_state_dir);
}

/** The folder that a flag names, which need not exist yet. An unset shell variable must not mean the working folder. */
export function namedFolder(written: string, flag: string): string {
  const folder = resolveUserPath(written);
  if (!written.trim() || (existsSync(folder) && !statSync(folder).isDirectory())) {
    throw new UsageError(`Invalid ${flag} ${quote(written)}: expected a folder`);
  }
  return folder;
}

/** Scans the config's folders and `extraDirs`. With `skills.enabled: false` it finds nothing, unless `enabled` is given. */
export async function discoverSkills(
  config: SkillsConfig,
  extraDirs: string[] = [],
  enabled: boolean = config.skills.enabled,
): Promise<SkillLibrary> {
  const extraRoots = extraDirs.map((folder) => namedFolder(folder, "--skills-dir"));
  const missing = extraRoots.find((root) => !existsSync(root));
  if (missing) throw new UsageError(`Cannot scan ${quote(missing)} for skills: no such folder`);
  // Never from the working directory, where a checkout could bring skills that ask for auth profiles.
  const listed = config.skills.dirs.map((folder) => resolveUserPath(folder, config.file_state_dir));
  const roots = [...new Set([skillsFolder(config), ...listed, ...extraRoots])];
  const present = roots.filter((root) => existsSync(root));
  const discover = present.length ? (await import("./discover.ts")).discover : nothingFound;
  const scan = (): Discovered => discover(present, [config.file_state_dir]);
  if (!enabled) return { ...nothingFound(), enabled, roots, configured: [], unloadedIn: unloadedFinder(config, scan) };
  const discovered = scan();
  for (const root of listed.filter((root) => !present.includes(root))) {
    discovered.warnings.push({ path: config.file, message: `skills.dirs names ${quote(root)}, which does not exist` });
  }
  return { ...discovered, enabled, roots, configured: applyLoadList(config, discovered) };
}

function nothingFound(): Discovered {
  return { found: new Map(), byWord: new Map(), openRoots: [], warnings: [] };
}

/** Scans only once a task may name a skill. */
function unloadedFinder({ file }: SkillsConfig, scan: () => Discovered): SkillLibrary["unloadedIn"] {
  let installed: Discovered | undefined;
  return (task) => {
    const named = new Set(task.includes("$") ? mentionedSkills(task, (installed ??= scan()).byWord) : []);
    const why = "is not loaded, as skills.enabled is false";
    return [...named].map(({ name }) => ({
      path: file,
      message: `The task names the skill ${quote(name)}, which ${why}`,
    }));
  };
}

function applyLoadList({ skills: { load }, file }: SkillsConfig, { found, byWord, warnings }: Discovered): Skill[] {
  if (load.length === 0 || load.includes("*")) return [...found.keys()];
  for (const word of load.filter((word) => !byWord.has(foldName(word)))) {
    warnings.push({ path: file, message: `skills.load names ${quote(word)}, which is not installed` });
  }
  return [...new Set(load.flatMap((word) => byWord.get(foldName(word)) ?? []))];
}

/** The skill with this id or name, or a `UsageError`. */
export function requireSkill({ byWord, enabled }: SkillLibrary, word: string): Skill {
  if (!enabled) throw new UsageError(`Cannot use skill ${quote(word)}: skills.enabled is false in the config`);
  const skill = byWord.get(foldName(word.replace(/^\$/, "")));
  if (!skill) throw unknownSkill(word, [...byWord.keys()]);
  return skill;
}

/** For a task that a model wrote: a `$skill` in it can point at one of `skills`, and at no other. No warning is repeated. */
export function narrowedTo(skills: Skill[], library: SkillLibrary): SkillLibrary {
  const shared = new Set(skills);
  return {
    ...library,
    configured: [...library.found.keys()].filter((skill) => shared.has(skill)),
    byWord: new Map([...library.byWord].filter(([, skill]) => shared.has(skill))),
    warnings: [],
    unloadedIn: undefined,
  };
}

export function selectSkills(library: SkillLibrary, { task = "", named: words = [] }: SkillRequest = {}): LoadedSkills {
  const named = [...new Set([...words.map((w) => requireSkill(library, w)), ...mentionedSkills(task, library.byWord)])];
  if (library.unloadedIn) return { ...load(library, []), warnings: library.unloadedIn(task) };
  const selections = SELECTIONS.getOrInsert(library, new Map());
  return selections.getOrInsertComputed(
    JSON.stringify(named.map(({ file_path }) => file_path)),
    () => load(library, named),
  );
}

/** The tasks of a batch hold their plans all at once, and most would hold the same catalogue. */
const SELECTIONS = new WeakMap<SkillLibrary, Map<string, LoadedSkills>>();

function load(library: SkillLibrary, named: Skill[]): LoadedSkills {
  const { found, configured, warnings, roots } = library;
  const skills = configured.length === found.size ? configured : [...new Set([...configured, ...named])];
  const wholeRoots = skills.length > MAX_SEPARATE_FOLDERS ? whollyLoadedRoots(library, skills) : [];
  const { text, listed } = buildCatalogue(skills, named, wholeRoots);
  const separate = listed.map((skill) => found.get(skill)!)
    .flatMap(({ folder, fileTarget }) => fileTarget ? [folder, fileTarget] : [folder])
    .filter((path) => !wholeRoots.some((root) => isInside(path, root)));
  return { skills, named, warnings, roots, catalogue: text, readPaths: [...new Set([...wholeRoots, ...separate])] };
}

function whollyLoadedRoots({ found, openRoots }: SkillLibrary, skills: Skill[]): string[] {
  const loaded = new Set(skills);
  const unloaded = [...found].filter(([skill]) => !loaded.has(skill));
  return openRoots.filter((root) => !unloaded.some(([, { folder }]) => isInside(folder, root)));
}
