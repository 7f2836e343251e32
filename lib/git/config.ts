// Git's config files, and the other files that they name.
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { resolveUserPath } from "../base/paths.ts";
import { readSmallFile } from "../sandbox/links.ts";
import { parseConfig, type Setting } from "./config_syntax.ts";

export const INCLUDE = /^(include|includeif\..+)\.path$/s;

export function settingsIn(file: string): Setting[] {
  return parseConfig(readSmallFile(file)).settings;
}

/** The values, but for empty ones, of the keys that match. */
export function valuesOf(settings: Setting[], keys: RegExp): string[] {
  return settings.flatMap(({ key, value }) => value && keys.test(key) ? [value] : []);
}

/** These config files and those that they include, whether or not they exist, each with its settings. */
export function withIncludes(files: string[], found = new Map<string, Setting[]>()): Map<string, Setting[]> {
  for (const file of files) {
    if (found.size >= 100 || found.has(file)) continue;
    found.set(file, settingsIn(file));
    withIncludes(valuesOf(found.get(file)!, INCLUDE).map((path) => resolveUserPath(path, dirname(file))), found);
  }
  return found;
}

export function userGitConfigs(env: Record<string, string | undefined>): Map<string, Setting[]> {
  const files = [join(homedir(), ".gitconfig"), join(userGitFolder(env), "config"), env.GIT_CONFIG_GLOBAL];
  return withIncludes(files.flatMap((file) => file ? [resolveUserPath(file)] : []));
}

/** What git reads in HOME. Its stored credentials are not among them. */
export function userGitFiles(env: Record<string, string>): string[] {
  const configs = userGitConfigs(env);
  const named = valuesOf(
    [...configs.values()].flat(),
    /^(core\.(excludesfile|attributesfile|hookspath)|commit\.template)$/,
  )
    .filter((path) => /^~?\//.test(path));
  const standard = ["ignore", "attributes"].map((name) => join(userGitFolder(env), name));
  return [...configs.keys(), ...standard, ...named.map((path) => resolveUserPath(path))];
}

export function userGitFolder(env: Record<string, string | undefined>): string {
  return join(env.XDG_CONFIG_HOME || join(homedir(), ".config"), "git");
}

/** The variables that give git these settings, after those that `env` gives it. */
export function variablesFor(settings: Record<string, string>, env: Record<string, string>): Record<string, string> {
  const variables: Record<string, string> = {};
  let count = Number(env.GIT_CONFIG_COUNT) || 0;
  for (const [key, value] of Object.entries(settings)) {
    variables[`GIT_CONFIG_KEY_${count}`] = key;
    variables[`GIT_CONFIG_VALUE_${count++}`] = value;
  }
  return { ...variables, GIT_CONFIG_COUNT: `${count}` };
}
