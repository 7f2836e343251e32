import process from "node:process";
import { type Child, findCommand, type Program, searchPathOutside, startProcess } from "../sandbox/process.ts";
import { UsageError } from "../base/errors.ts";
import { GitError, outputOf } from "../skills/sources/git_command.ts";

const TIME_LIMIT_MS = 10 * 60_000;
const SETTINGS = [
  "core.hooksPath=/dev/null",
  "core.fsmonitor=false",
  "core.splitIndex=false",
  "core.safecrlf=false",
  // File names then travel as ASCII, whatever bytes they hold.
  "core.quotePath=true",
].flatMap((setting) => ["-c", setting]);
const USER_VARIABLES = [
  "PATH",
  "HOME",
  "XDG_CONFIG_HOME",
  "SUDO_UID",
  "GIT_CONFIG_GLOBAL",
  "GIT_CONFIG_SYSTEM",
  "GIT_CONFIG_NOSYSTEM",
];

/** Runs one git command, and resolves to its output. Rejects with a `GitError`. */
export type Git = (args: string[], input?: string) => Promise<string>;

/** Git with the user's settings, for their own checkout. No variable of ours points it at another repository. */
export function userGit(cwd: string, env: Record<string, string> = {}): Git {
  const inherited = USER_VARIABLES.flatMap((name) => process.env[name] ? [[name, process.env[name]]] : []);
  return gitWith(cwd, { ...Object.fromEntries(inherited), ...env }, startProcess);
}

/** Git with no settings but those in `gitDir`, so that no filter or driver of the user's runs on a copy. */
export function plainGit(gitDir: string, workTree: string, start: (program: Program) => Promise<Child>): Git {
  const env = { GIT_DIR: gitDir, GIT_WORK_TREE: workTree, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
  return gitWith(workTree, env, start);
}

export function linesOf(output: string): string[] {
  return output.split("\n").filter(Boolean);
}

/** For a command that fails when there is nothing to report. */
export function orNothing(output: Promise<string>): Promise<string> {
  return output.then((text) => text.trim(), (error) => error instanceof GitError ? "" : Promise.reject(error));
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

function gitWith(cwd: string, env: Record<string, string>, start: (program: Program) => Promise<Child>): Git {
  const command = findCommand("git", searchPathOutside([cwd]));
  if (!command) throw new UsageError("Cannot use --worktree: git is not installed");
  return async (args, input = "") => {
    const child = await start({ command, args: [...SETTINGS, ...args], cwd, env: { ...env, LC_ALL: "C" } });
    child.stdin.write(input);
    const finished = outputOf(child, AbortSignal.timeout(TIME_LIMIT_MS));
    let skipped: string | undefined;
    child.stderr.on("data", (chunk) => skipped ??= /could not open directory.*/.exec(String(chunk))?.[0]);
    const output = await finished;
    // Git only warns of a folder that it cannot read. In a copy, that would lose the files in it.
    if (skipped && env.GIT_DIR) throw new GitError(skipped);
    return output;
  };
}
