// A private copy of an agent's home folder. The agent may do as it likes there: only a refreshed login comes back.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { stripComments } from "jsonc-parser";
import { Failure, quote } from "../base/errors.ts";
import { resolveUserPath } from "../base/paths.ts";
import { isRecord } from "../base/records.ts";
import type { Needs } from "../runtime/permissions.ts";
import { foldersBetween, ifReachable, linksIn, statOf, trace } from "./links.ts";
import { shareLogin } from "./login.ts";
import { removeTree } from "./remove_tree.ts";
import type { Furnishing } from "./sandbox.ts";
import { makeLink } from "./without_links.ts";

const LOGIN_SYNC_MS = 500;

/** A folder in which an agent keeps its state. The paths in the lists start there. */
export interface StateFolder {
  /** The variable that moves it, and where it is without that. */
  variable: string;
  usual: string;
  /** JSON files that hold tokens, which the agent may refresh. */
  logins?: string[];
  /** The user's settings. A file is copied, and a folder is linked and read-only. */
  settings?: string[];
  /** A settings file that lies beside the folder, unless that was moved, and a key of it to leave out. */
  beside?: { name: string; without: string };
}

export interface StateOptions {
  /** The agent's variables, which may have moved a folder already. */
  env: Record<string, string | undefined>;
  /** Where the copy is made. What the agent left there before stays, but for logins and settings. */
  home: string;
  changes?: StateChanges;
}

/** By the name of a settings file: JSON to lay over it, or an edit of its text. */
export type StateChanges = Record<string, Record<string, unknown> | ((text: string) => string)>;

/** Where the user's own setting of this name is. */
export function settingNamed(folders: StateFolder[], name: string, env: Record<string, string | undefined>): string {
  return folders.flatMap((folder) => sources(folder, env).get(name) ?? [])[0]!;
}

/** Where the user's own settings are, whether or not they exist. */
export function settingsOf(folders: StateFolder[], env: Record<string, string | undefined>): string[] {
  return folders.flatMap((folder) => [...sources(folder, env).values()]);
}

/** A login is replaced through a new file beside it, so its folder is written. */
export function stateNeeds(folders: StateFolder[], env: Record<string, string | undefined>): Needs {
  const logins = folders.flatMap((folder) => folder.logins?.map((name) => join(locate(folder, env), name)) ?? []);
  const settings = settingsOf(folders, env);
  return {
    read: [...settings, ...settings.flatMap(linksIn), ...logins],
    write: logins.filter(statOf).map((login) => dirname(trace(login).real)),
  };
}

export function furnishState(
  folders: StateFolder[],
  { env, home, changes = {} }: StateOptions,
): Furnishing {
  const [readPaths, copies, logins] = [[] as string[], [] as string[], [] as ReturnType<typeof shareLogin>[]];
  const moved: Record<string, string> = {};
  mkdirSync(home, { recursive: true, mode: 0o700 });
  for (const folder of folders) {
    const root = moved[folder.variable] = join(home, folder.variable.toLowerCase());
    makeFolders(home, join(root, "any"));
    const vacate = (name: string): string => {
      const path = join(root, name);
      makeFolders(home, path);
      removeTree(path);
      copies.push(path);
      return path;
    };
    for (const [name, source] of sources(folder, env)) {
      const [copy, { real, stats }] = [vacate(name), trace(source)];
      if (stats?.isDirectory()) {
        makeLink(real, copy);
        readPaths.push(real, ...linksIn(real));
        continue;
      }
      const content = stats?.isFile() ? ifReachable(() => readFileSync(real)) : undefined;
      const change = changes[name];
      const copied = typeof change === "function"
        ? change(String(content ?? ""))
        : change
        ? withChanges(stripComments(String(content ?? "")), change, source)
        : content && name === folder.beside?.name
        ? withChanges(String(content), { [folder.beside.without]: undefined }, source)
        : content;
      if (copied) writeFileSync(copy, copied, { mode: 0o600, flag: "wx" });
    }
    for (const name of folder.logins ?? []) {
      logins.push(shareLogin(join(locate(folder, env), name), vacate(name), home));
    }
  }
  // Tokens that rotate must reach the user's other sessions at once, and must not be lost if we are killed.
  const timer = setInterval(() => logins.forEach((sync) => sync()), LOGIN_SYNC_MS);
  return {
    env: moved,
    privatePaths: [home],
    readPaths,
    close() {
      clearInterval(timer);
      const denials = logins.flatMap((sync) => sync() ?? []);
      for (const copy of copies) if (trace(dirname(copy)).links.length === 0) removeTree(copy);
      return denials;
    },
  };
}

function locate({ variable, usual }: StateFolder, env: Record<string, string | undefined>): string {
  return resolveUserPath(env[variable] || usual);
}

/** Each setting's own path, by its name in the copy. */
function sources(folder: StateFolder, env: Record<string, string | undefined>): Map<string, string> {
  const root = locate(folder, env);
  const paths = new Map(folder.settings?.map((name) => [name, join(root, name)]));
  if (folder.beside) {
    paths.set(folder.beside.name, join(env[folder.variable] ? root : dirname(root), folder.beside.name));
  }
  return paths;
}

/** An earlier run's agent may have left a link where a folder belongs. */
function makeFolders(home: string, path: string): void {
  for (const folder of foldersBetween(home, path)) {
    if (statOf(folder)?.isDirectory()) continue;
    removeTree(folder);
    mkdirSync(folder, 0o700);
  }
}

function withChanges(text: string, changes: Record<string, unknown>, source: string): string {
  const merge = (base: unknown, over: unknown): unknown =>
    isRecord(base) && isRecord(over)
      ? { ...base, ...Object.fromEntries(Object.entries(over).map(([key, value]) => [key, merge(base[key], value)])) }
      : over;
  try {
    return JSON.stringify(merge(JSON.parse(text.trim() || "{}"), changes));
  } catch (cause) {
    throw new Failure("start_failed", `Cannot read the agent's settings ${quote(source)}: they are not JSON`, {
      cause,
    });
  }
}
