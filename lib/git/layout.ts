// Finds the git folders whose hooks and config the user's own git would run, without walking the project.
import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import process from "node:process";
import { resolveUserPath } from "../base/paths.ts";
import { ancestorsOf, entriesOf, entriesWhere, isInsideAny, readSmallFile, statOf, trace } from "../sandbox/links.ts";
import { userGitConfigs, valuesOf, withIncludes } from "./config.ts";
import { submodulesOf } from "./submodules.ts";

export const CONFIG_NAMES = ["config", "config.worktree"];

export interface Repositories {
  /** Real paths, of submodules and linked worktrees too. */
  gitFolders: string[];
  /** Each `.git` file or link, and each link among submodules, with the git folder that it leads to. */
  pointers: { path: string; gitFolder: string }[];
  worktrees: string[];
}

/** The repositories at, above and directly under each root, at `cwd`, and all their submodules. */
export function findRepositories(roots: string[], cwd: string): Repositories {
  const [gitFolders, worktrees] = [new Set<string>(), new Set<string>()];
  const pointers: Repositories["pointers"] = [];

  function visitWorktree(worktree: string): void {
    const dotGit = join(worktree, ".git");
    const stats = statOf(dotGit);
    if (!stats || worktrees.has(worktree)) return;
    worktrees.add(worktree);
    const gitFolder = gitFolderOf(worktree);
    if (!stats.isDirectory()) pointers.push({ path: dotGit, gitFolder });
    visitGitFolder(gitFolder);
    if (!isInsideAny(worktree, roots)) return;
    for (const path of submodulesOf(gitFolder, worktree, roots)) visitWorktree(trace(join(worktree, path)).real);
  }

  function visitGitFolder(folder: string): void {
    if (gitFolders.has(folder)) return;
    gitFolders.add(folder);
    visitGitFolder(commonFolderOf(folder));
    if (isInsideAny(folder, roots)) { for (const name of ["modules", "worktrees"]) visitNested(join(folder, name)); }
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
    if (statOf(join(root, "HEAD")) && statOf(join(root, "objects"))) visitGitFolder(root);
    entriesWhere(root, (entry) => entry.isDirectory()).forEach(visitWorktree);
  }
  return { gitFolders: [...gitFolders], pointers, worktrees: [...worktrees] };
}

/** Every path that decides what git runs in these repositories, whether or not it exists. */
export function gitPlaces({ gitFolders, pointers, worktrees }: Repositories): string[] {
  const userConfigs = userGitConfigs(process.env);
  const configsOf = (folder: string): string[] => CONFIG_NAMES.flatMap((name) => withIncludes(join(folder, name)));
  const hookFolders = worktrees.flatMap((worktree) =>
    [...userConfigs, ...configsOf(commonFolderOf(gitFolderOf(worktree)))]
      .flatMap((file) => valuesOf(readSmallFile(file), /core\.hookspath/))
      .map((path) => resolveUserPath(path, worktree))
  );
  return [
    ...userConfigs,
    ...hookFolders,
    ...pointers.map(({ path }) => path).filter((path) => trace(path).stats?.isFile()),
    ...gitFolders.flatMap((folder) => [join(folder, "hooks"), join(folder, "commondir"), ...configsOf(folder)]),
    // With HEAD beside `objects` and `refs`, git takes a worktree itself for a git folder.
    ...worktrees.map((worktree) => join(worktree, "HEAD")).filter((path) => !statOf(path)),
  ];
}

/** What `git commit` needs outside a root that is a linked worktree or a submodule. */
export function gitFoldersOutside(root: string): { read: string[]; write: string[] } {
  const none = { read: [], write: [] };
  if (!statOf(join(root, ".git"))?.isFile()) return none;
  const own = gitFolderOf(root);
  // Anyone can write a `.git` file. It counts only if the folder that it names points back.
  const [worktree = "."] = valuesOf(readSmallFile(join(own, "config")), /core\.worktree/);
  if (own !== root && trace(resolve(own, worktree)).real === root) return { read: [own], write: [own] };
  const common = commonFolderOf(own);
  const isLinked = pathIn(join(own, "gitdir"), own) === join(root, ".git") && dirname(dirname(own)) === common;
  if (!isLinked) return none;
  return { read: [common], write: [own, ...["objects", "refs", "logs", "reftable"].map((name) => join(common, name))] };
}

/** The top of the checkout that `folder` is in. Git's own search would also take a repository committed as files. */
export function checkoutOf(folder: string): string | undefined {
  if (existsSync(join(folder, ".git"))) return folder;
  return dirname(folder) === folder ? undefined : checkoutOf(dirname(folder));
}

export function commonFolderOf(gitFolder: string): string {
  return pathIn(join(gitFolder, "commondir"), gitFolder) ?? gitFolder;
}

function gitFolderOf(worktree: string): string {
  return pathIn(join(worktree, ".git"), worktree) ?? trace(join(worktree, ".git")).real;
}

/** Git follows links before `..`, so the path is not normalised first. */
function pathIn(file: string, from: string): string | undefined {
  const path = readSmallFile(file).replace(/^gitdir: /, "").replace(/[\r\n]+$/, "").split("\0")[0];
  return path ? trace(path.startsWith("/") ? path : `${from}/${path}`).real : undefined;
}
