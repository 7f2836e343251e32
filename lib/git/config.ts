import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { resolveUserPath } from "../base/paths.ts";
import { readSmallFile } from "../sandbox/links.ts";

/** A setting that `git switch` and `git push -u` record. */
const TRACKING = /^branch\..+\.(remote=[\w.-]+|merge=refs\/.+|vscode-merge-base=.+)$/;
/** Settings that name no program to run and no file to load. */
const INERT = [
  TRACKING,
  /^core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf)=/,
  /^(user\.(name|email)|extensions\.(objectformat|refstorage)|init\.defaultbranch|pull\.(rebase|ff))=/,
  /^core\.worktree=(\.\.\/)+\w[^.]*$/,
  /^(remote|submodule)\..+\.(url=(https?:\/\/|ssh:\/\/\w|git@|\.{0,2}\/)|(fetch|active|tagopt)=)/,
];

/** A line of a config file. `setting` reads `section.key=value`, or is the line itself if that is not plain. */
interface Line {
  text: string;
  setting?: string;
}

function parse(config: string): Line[] {
  let section = "";
  return config.replace(/^\uFEFF/, "").split("\n").map((text) => {
    if (/^\s*([#;][^\\]*)?$/.test(text)) return { text };
    const header = text.match(/^\s*\[([\w.-]+)(?: "([^"\\]*)")?\]\s*([#;][^\\]*)?$/);
    if (header) {
      section = header[1]!.toLowerCase() + (header[2] === undefined ? "" : `.${header[2]}`);
      return { text };
    }
    // What follows a header that was not understood belongs to no section that is known.
    if (/^\s*\[|\\\s*$/.test(text)) section = "?";
    const entry = text.match(/^\s*([\w-]+)\s*=\s*([^\\]*?)\s*$/);
    return { text, setting: entry ? `${section}.${entry[1]!.toLowerCase()}=${entry[2]}` : `?${text}` };
  });
}

function settingsOf(config: string): string[] {
  return parse(config).flatMap((line) => line.setting ?? []);
}

function isInert(setting: string): boolean {
  return INERT.some((pattern) => pattern.test(setting));
}

/** Whether the two differ only in which remote branch each branch follows. */
export function differsOnlyInTracking(before: string, after: string): boolean {
  const [was, is] = [before, after].map((config) => settingsOf(config).filter((setting) => !TRACKING.test(setting)));
  return was!.join("\n") === is!.join("\n") && settingsOf(before).join("\n") !== settingsOf(after).join("\n");
}

export function addsOnlyInertSettings(before: string, after: string): boolean {
  const known = new Set(settingsOf(before));
  return settingsOf(after).every((setting) => known.has(setting) || isInert(setting));
}

export function withOnlyInertSettings(config: string): string {
  return parse(config).filter(({ setting }) => !setting || isInert(setting)).map(({ text }) => text).join("\n");
}

/** The values of the keys that match, without quotes or a comment. */
export function valuesOf(config: string, key: RegExp): string[] {
  return settingsOf(config).flatMap((setting) => {
    const value = setting.match(new RegExp(`^(?:${key.source})=(?:"([^"]*)"|([^#;]*))`));
    return (value?.at(-2) ?? value?.at(-1)?.trim()) || [];
  });
}

/** A config file and those that it includes, whether or not they exist. */
export function withIncludes(file: string, found = new Set<string>()): string[] {
  if (found.size < 100 && !found.has(file)) {
    found.add(file);
    for (const path of valuesOf(readSmallFile(file), /include\.path|includeif\..+\.path/)) {
      withIncludes(resolveUserPath(path, dirname(file)), found);
    }
  }
  return [...found];
}

export function userGitConfigs(env: Record<string, string | undefined>): string[] {
  const files = [join(homedir(), ".gitconfig"), join(userGitFolder(env), "config"), env.GIT_CONFIG_GLOBAL];
  return files.flatMap((file) => file ? withIncludes(resolveUserPath(file)) : []);
}

/** What git reads in HOME. Its stored credentials are not among them. */
export function userGitFiles(env: Record<string, string>): string[] {
  const configs = userGitConfigs(env);
  const named = configs
    .flatMap((file) =>
      valuesOf(readSmallFile(file), /core\.(?:excludesfile|attributesfile|hookspath)|commit\.template/)
    )
    .filter((path) => /^~?\//.test(path));
  const standard = ["ignore", "attributes"].map((name) => join(userGitFolder(env), name));
  return [...configs, ...standard, ...named.map((path) => resolveUserPath(path))];
}

function userGitFolder(env: Record<string, string | undefined>): string {
  return join(env.XDG_CONFIG_HOME || join(homedir(), ".config"), "git");
}
