// Finds the git folders whose hooks and config the user's own git would run, without walking the project.
import { existsSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import process from "node:process";
import { resolveUserPath } from "../base/paths.ts";
import { ancestorsOf, entriesOf, entriesWhere, isInsideAny, readSmallFile, statOf, trace } from "../sandbox/links.ts";
import { settingsIn, userGitConfigs, valuesOf, withIncludes } from "./config.ts";
import type { Setting } from "./config_syntax.ts";
import { submodulesOf } from "./submodules.ts";

export const CONFIG_NAMES = ["config", "config.worktree"];
/** Folders in which a file still defines a remote. */
export const OLD_REMOTES = ["remotes", "branches"];

/** Keys whose value git may take for the path of another repository. A push to one runs its hooks. */
const NAMES_REMOTE = /^((remote|submodule)\..+\.(push)?url|branch\..+\.(push)?remote|remote\.pushdefault)$/s;

export interface Repositories {
  /** Real paths, of submodules and linked worktrees too. */
  gitFolders: string[];
  /** Each `.git` file or link, and each link among submodules, with the git folder that it leads to. */
  pointers: { path: string; gitFolder: string }[];
  worktrees: string[];
  /** The config files of each git folder. */
  configs: Map<string, Map<string, Setting[]>>;
}

/** The repositories at, above and directly under each root, at `cwd`, their submodules, and their remotes in the roots. */
export function findRepositories(roots: string[], cwd: string): Repositories {
  const [configs, worktrees] = [new Map<string, Map<string, Setting[]>>(), new Set<string>()];
  const pointers: Repositories["pointers"] = [];
  const valuesIn = (folder: string, keys: RegExp): string[] =>
    valuesOf([...configs.get(folder)!.values()].flat(), keys);

  function visitWorktree(worktree: string): void {
    const dotGit = join(worktree, ".git");
    const stats = statOf(dotGit);
    if (!stats || worktrees.has(worktree)) return;
    worktrees.add(worktree);
    const gitFolder = gitFolderOf(worktree);
    if (!stats.isDirectory()) pointers.push({ path: dotGit, gitFolder });
    visitGitFolder(gitFolder);
    visitFrom(worktree, gitFolder);
  }

  /** What git reaches when it runs in `top`. */
  function visitFrom(top: string, gitFolder: string): void {
    if (!isInsideAny(top, roots) && !isInsideAny(gitFolder, roots)) return;
    for (const path of submodulesOf(gitFolder, top, roots)) visitWorktree(trace(join(top, path)).real);
    const common = commonFolderOf(gitFolder);
    const remotes = new Set(
      [gitFolder, common].flatMap((folder) => configs.has(folder) ? valuesIn(folder, NAMES_REMOTE) : []),
    );
    for (const path of [...remotes].flatMap((remote) => localPathOf(remote, top) ?? [])) {
      [path, `${path}.git`].map((path) => trace(path).real).filter((path) => isInsideAny(path, roots)).forEach(
        visitRemote,
      );
    }
  }

  function visitRemote(path: string): void {
    visitFolder(pathIn(path, dirname(path)) ?? path);
  }

  function visitFolder(folder: string): void {
    visitWorktree(folder);
    if (statOf(join(folder, "HEAD")) && ["objects", "commondir"].some((name) => statOf(join(folder, name)))) {
      visitGitFolder(folder);
    }
  }

  function visitGitFolder(folder: string): void {
    if (configs.has(folder)) return;
    configs.set(folder, withIncludes(CONFIG_NAMES.map((name) => join(folder, name))));
    visitGitFolder(commonFolderOf(folder));
    if (!isInsideAny(folder, roots)) return;
    for (const name of ["modules", "worktrees"]) visitNested(join(folder, name));
    for (const path of valuesIn(folder, /^core\.worktree$/)) {
      const top = trace(startingAt(folder, path)).real;
      if (gitFolderOf(top) === folder) visitWorktree(top);
      else visitFrom(top, folder);
    }
  }

  // A submodule's name may hold slashes, so its git folder can be at any depth.
  function visitNested(path: string): void {
    const stats = statOf(path);
    if (stats?.isSymbolicLink()) pointers.push({ path, gitFolder: trace(path).real });
    if (!stats?.isDirectory()) return;
    const entries = entriesOf(path);
    const holds = (name: string): boolean => entries.includes(join(path, name));
    if (["HEAD", "hooks", "commondir", ...CONFIG_NAMES].some(holds)) visitGitFolder(path);
    if (!holds("HEAD") || !(holds("objects") || holds("commondir"))) entries.forEach(visitNested);
  }

  for (const folder of [cwd, ...roots]) [folder, ...ancestorsOf(folder)].forEach(visitWorktree);
  for (const root of roots) {
    [root, ...entriesWhere(root, (entry) => entry.isDirectory())].forEach(visitFolder);
  }
  return { gitFolders: [...configs.keys()], pointers, worktrees: [...worktrees], configs };
}

/** Where a remote's URL leads for git running in `top`, if that is on this machine. Links are not yet followed. */
export function localPathOf(url: string, top: string): string | undefined {
  const path = url.replace(/^file:\/\/(?=\/)/, "").replace(/(?<=.)\/+$/, "");
  return /^[^/]*:/.test(path) ? undefined : startingAt(top, path);
}

/** Every path that decides what git runs in these repositories, whether or not it exists. */
export function gitPlaces({ gitFolders, pointers, worktrees, configs }: Repositories): string[] {
  const userConfigs = userGitConfigs(process.env);
  const hookFolders = worktrees.flatMap((worktree) => {
    const own = gitFolderOf(worktree);
    const settings = [userConfigs, configs.get(own), configs.get(commonFolderOf(own))].flatMap((
      files,
    ) => [...files?.values() ?? []]);
    return valuesOf(settings.flat(), /^core\.hookspath$/).map((path) => resolveUserPath(path, worktree));
  });
  return [
    ...userConfigs.keys(),
    ...hookFolders,
    ...pointers.map(({ path }) => path).filter((path) => trace(path).stats?.isFile()),
    ...gitFolders.flatMap((
      folder,
    ) => [...["hooks", "commondir", ...OLD_REMOTES].map((name) => join(folder, name)), ...configs.get(folder)!.keys()]),
    // With HEAD beside `objects` and `refs`, git takes a worktree itself for a git folder.
    ...worktrees.map((worktree) => join(worktree, "HEAD")).filter((path) => !statOf(path)),
  ];
}

/** The git folder that a checkout needs outside itself, if it is a linked worktree or a submodule. */
export function gitFolderOutside(top: string): string | undefined {
  if (!statOf(join(top, ".git"))?.isFile()) return undefined;
  const own = gitFolderOf(top);
  // Anyone can write a `.git` file. It counts only if the folder that it names points back.
  const [worktree = "."] = valuesOf(CONFIG_NAMES.flatMap((name) => settingsIn(join(own, name))), /^core\.worktree$/);
  if (own !== top && trace(resolve(own, worktree)).real === top) return own;
  const common = commonFolderOf(own);
  return pathIn(join(own, "gitdir"), own) === join(top, ".git") && dirname(dirname(own)) === common
    ? common
    : undefined;
}

/** What the main checkout keeps in the git folder that it shares with a linked worktree. */
export function mainState(top: string): string[] {
  const common = gitFolderOutside(top);
  if (!common || common === gitFolderOf(top)) return [];
  return ["HEAD", "index", "modules"].map((name) => join(common, name));
}

/** The top of the linked worktree whose own git folder this is. */
export function linkedTopOf(gitFolder: string): string | undefined {
  const dotGit = basename(dirname(gitFolder)) === "worktrees" && pathIn(join(gitFolder, "gitdir"), gitFolder);
  return dotGit ? dirname(dotGit) : undefined;
}

/** The top of the checkout that `folder` is in. Git's own search would also take a repository committed as files. */
export function checkoutOf(folder: string): string | undefined {
  if (existsSync(join(folder, ".git"))) return folder;
  return dirname(folder) === folder ? undefined : checkoutOf(dirname(folder));
}

/** The tops of the checkouts that use a git folder's config, as far as the folder itself tells. */
export function topsOf(gitFolder: string): string[] {
  const named = valuesOf(settingsIn(join(gitFolder, "config")), /^core\.worktree$/);
  const linked = [gitFolder, ...entriesOf(join(gitFolder, "worktrees"))].flatMap((own) =>
    pathIn(join(own, "gitdir"), own) ?? []
  );
  return [dirname(gitFolder), ...named.map((path) => trace(startingAt(gitFolder, path)).real), ...linked.map(dirname)];
}

export function commonFolderOf(gitFolder: string): string {
  return pathIn(join(gitFolder, "commondir"), gitFolder) ?? gitFolder;
}

export function gitFolderOf(worktree: string): string {
  return pathIn(join(worktree, ".git"), worktree) ?? trace(join(worktree, ".git")).real;
}

function pathIn(file: string, from: string): string | undefined {
  const path = readSmallFile(file).replace(/^gitdir: /, "").replace(/[\r\n]+$/, "").split("\0")[0];
  return path ? trace(startingAt(from, path)).real : undefined;
}

/** Git follows links before `..`, so the path is not normalised. */
export function startingAt(folder: string, path: string): string {
  return path.startsWith("/") ? path : `${folder}/${path}`;
}
