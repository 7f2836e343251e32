import { quote, UsageError } from "../base/errors.ts";
import { likelySpelling } from "../base/spelling.ts";

export const SKILL_FILE = "SKILL.md";
/** Where the installer stages and keeps backups, inside a skills folder. Never scanned. */
export const WORK_FOLDER = ".mistermorph";
/** Complete new copies that an install is moving into place. */
export const READY_FOLDER = `${WORK_FOLDER}/ready`;
export const NOT_UTF8 = "not UTF-8 text: save it as UTF-8";

/** A skill's metadata, as `skills list --json` prints it. */
export interface Skill {
  /** Its folder's path under its root. */
  id: string;
  name: string;
  description: string;
  /** In the skill's real folder, so it holds inside a sandbox too. */
  file_path: string;
  auth_profiles: string[];
}

export interface SkillWarning {
  path: string;
  message: string;
}

/** The skill file among a folder's entries, in any letter case. The exact spelling wins. */
export function skillFileAmong(names: string[]): string | undefined {
  return names.includes(SKILL_FILE) ? SKILL_FILE : names.find((name) => name.toLowerCase() === "skill.md");
}

/** Folders that hold other people's files or our own backups, never the user's skills. */
export function isIgnoredFolder(name: string): boolean {
  return name === ".git" || name === "node_modules" || name === WORK_FOLDER;
}

/** Names match in any letter case, and however a file system composed their accents. */
export function foldName(name: string): string {
  return name.normalize().toLowerCase();
}

export function unknownSkill(word: string, known: string[], hint = "see `mistermorph skills list`"): UsageError {
  const likely = likelySpelling(word, known);
  return new UsageError(`Unknown skill ${quote(word)}: ${likely ? `did you mean ${quote(likely)}?` : hint}`);
}
