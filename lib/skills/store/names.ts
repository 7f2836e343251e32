import { Failure, quote } from "../../base/errors.ts";
import { foldName, isIgnoredFolder } from "../skill.ts";

export const LOCK_FILE = "skills.lock.json";
const MAX_PATH_DEPTH = 16;

export function isFolderName(name: string): boolean {
  return /^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.-]{0,63}$/u.test(name) && !/\p{DI}/u.test(name) &&
    ![LOCK_FILE, "node_modules", "__proto__"].includes(foldName(name));
}

/** The folder for a skill of this name: `PDF Tools` and `pdf:tools` go in `pdf-tools`. */
export function folderNameOf(name: string): string {
  // A slash or a control character is kept, so that it is refused.
  const words = name.split(/[^\p{L}\p{M}\p{N}\p{C}_./\\-]+/u);
  const folder = words.length > 1 ? words.filter(Boolean).join("-").toLowerCase() : name;
  if (isFolderName(folder)) return folder;
  const fix = "use up to 64 letters, digits and _.-";
  throw new Failure("invalid_skill", `The name ${quote(name)} cannot be a folder: ${fix}`);
}

/** The Finder leaves one in any folder that it shows. */
export function isFinderFile(path: string): boolean {
  return `/${path}`.endsWith("/.DS_Store");
}

/** Why a path cannot be a file of a skill, if it cannot. */
export function pathProblem(path: string): string | undefined {
  const parts = foldName(path).split("/");
  if (parts.some((part) => part === "" || part === "." || part === "..")) return "it leaves the skill's folder";
  if (/[\\\p{Cc}\p{Cf}\ufffd]/u.test(path)) return "it holds a backslash, or a control or invisible character";
  // A .git folder could name programs for git to run, and `verify` does not look at the others.
  if (parts.some(isIgnoredFolder) || isFinderFile(path) || path === "__proto__") return "the name is reserved";
  return parts.length - 1 > MAX_PATH_DEPTH ? `it is more than ${MAX_PATH_DEPTH} folders deep` : undefined;
}

export function checkFilePath(path: string): void {
  const problem = pathProblem(path);
  if (problem) throw new Failure("refused", `Cannot install the file ${quote(path)}: ${problem}`);
}
