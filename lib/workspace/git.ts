import { UsageError } from "../base/errors.ts";
import { findGit, type Git, type GitSetup, gitWith, linesOf, userVariables } from "../git/run.ts";

/** With the last, file names travel as ASCII, whatever bytes they hold. */
const settings = ["core.splitIndex=false", "core.safecrlf=false", "core.quotePath=true"];

/** Git with the user's settings, for their own checkout. */
export function userGit(cwd: string, env: Record<string, string> = {}): Git {
  if (!findGit([cwd])) throw new UsageError("Cannot use --worktree: git is not installed");
  return gitWith({ cwd, env: { ...userVariables(), ...env }, settings });
}

/** Git with no settings but those in `gitDir`, so that no filter or driver of the user's runs on a copy. */
export function plainGit(gitDir: string, cwd: string, start?: GitSetup["start"]): Git {
  const env = { GIT_DIR: gitDir, GIT_WORK_TREE: cwd, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
  // Git only warns of a folder that it cannot read. In a copy, that would lose the files in it.
  return gitWith({ cwd, env, settings, start, fatal: /could not open directory.*/ });
}

/** Brings the index up to date with the files, ignored ones aside. Resolves as `stageNewFiles` does. */
export async function stageFiles(git: Git, pathspec?: string[]): Promise<string[]> {
  await git(["add", "--update"]);
  return stageNewFiles(git, pathspec);
}

/**
 * Resolves to the repositories nested in the work tree, which git will not enter, each as git spells it: ending in
 * `/`, inside quotes if it needs them.
 */
export async function stageNewFiles(git: Git, pathspec: string[] = []): Promise<string[]> {
  const untracked = linesOf(await git(["ls-files", "--others", "--exclude-standard", "--", ...pathspec]));
  const isRepository = (path: string): boolean => /\/"?$/.test(path);
  await addFiles(git, untracked.filter((path) => !isRepository(path)));
  return untracked.filter(isRepository);
}

export async function addFiles(git: Git, paths: string[]): Promise<void> {
  if (paths.length) await git(["update-index", "--add", "--remove", "--replace", "--stdin"], `${paths.join("\n")}\n`);
}
