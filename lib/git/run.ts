// The one way to run git. Whatever the repository configures, no hook or file monitor runs.
import process from "node:process";
import type { Readable } from "node:stream";
import { Failure } from "../base/errors.ts";
import { readCapped } from "../base/streams.ts";
import { MIB } from "../base/text.ts";
import {
  type Child,
  findCommand,
  outputNow,
  type Program,
  searchPathOutside,
  startProcess,
} from "../sandbox/process.ts";

const MAX_OUTPUT_BYTES = 128 * MIB;
const TIME_LIMIT_MS = 10 * 60_000;
/** For a command that holds up our whole process. */
const BLOCKING_LIMITS = { timeout: 30_000, maxBuffer: 512 * MIB };

/** Keeps git from fetching what a partial clone lacks, which would run a program that its config names. */
export const OFFLINE = { GIT_ALLOW_PROTOCOL: "", GIT_NO_LAZY_FETCH: "1" };

export interface GitSetup {
  cwd: string;
  /** All of git's variables. */
  env: Record<string, string>;
  /** Each as `key=value`. */
  settings?: string[];
  /** Git is not taken from these folders. By default, from `cwd`. */
  untrusted?: string[];
  /** By default git runs unconfined. */
  start?: (program: Program) => Promise<Child>;
  /** By default a command has ten minutes. */
  signal?: AbortSignal;
  /** A warning that counts as a failure. */
  fatal?: RegExp;
}

/** Runs one git command, and resolves to its output. Rejects with a `GitError`. */
export type Git = (args: string[], input?: string) => Promise<string>;

/** Git's own complaint about a command that it ran to the end. `cause` is all of its stderr. */
export class GitError extends Error {}

export function gitWith(setup: GitSetup): Git {
  return async (args, input = "") => {
    const { signal = AbortSignal.timeout(TIME_LIMIT_MS), fatal } = setup;
    const child = await startGit(setup, args);
    const stop = (): void => child.kill("SIGKILL");
    const read = async (stream: Readable): Promise<string> => {
      const { body, truncated } = await readCapped(stream, MAX_OUTPUT_BYTES);
      if (!truncated) return String(body);
      stop();
      throw new GitError(`git printed more than ${MAX_OUTPUT_BYTES / MIB} MiB`);
    };
    signal.addEventListener("abort", stop);
    if (signal.aborted) stop();
    child.stdin.end(input);
    const [output, errors, { exitCode }] = await Promise.all([read(child.stdout), read(child.stderr), child.exited])
      .finally(() => signal.removeEventListener("abort", stop));
    signal.throwIfAborted();
    const complaint = exitCode === 0
      ? fatal?.exec(errors)?.[0]
      : (/^(?:fatal|error): (.*)/m.exec(errors)?.[1] ?? errors.trim()).slice(0, 500) || "git failed";
    if (complaint) throw new GitError(complaint, { cause: errors });
    return output;
  };
}

/** For a command that is fed and read as it runs. */
export function startGit(setup: GitSetup, args: string[]): Promise<Child> {
  const program = programFor(setup, args);
  if (!program) throw new Failure("start_failed", "Cannot use a repository: git is not installed");
  return (setup.start ?? startProcess)(program);
}

/** For a step that cannot wait. Gives what git printed, even if it failed, and nothing where it is not installed. */
export function askGitNow(setup: GitSetup, args: string[]): string {
  const program = programFor(setup, args);
  return program ? outputNow(program, BLOCKING_LIMITS) : "";
}

export function findGit(untrusted: string[]): string | undefined {
  return findCommand("git", searchPathOutside(untrusted));
}

/** Those of our own variables whose names match. */
export function ourVariables(names: RegExp): Record<string, string> {
  return Object.fromEntries(
    Object.entries(process.env).flatMap(([name, value]) => names.test(name) ? [[name, value!]] : []),
  );
}

/** What git needs to find the user's own settings. None of these points it at another repository. */
export function userVariables(): Record<string, string> {
  return ourVariables(/^(PATH|HOME|XDG_CONFIG_HOME|SUDO_UID|GIT_CONFIG_(GLOBAL|SYSTEM|NOSYSTEM))$/);
}

export function linesOf(output: string): string[] {
  return output.split("\n").filter(Boolean);
}

/** For a command that fails when there is nothing to report. */
export function orNothing(output: Promise<string>): Promise<string> {
  return output.then((text) => text.trim(), (error) => error instanceof GitError ? "" : Promise.reject(error));
}

function programFor({ cwd, env, settings = [], untrusted = [cwd] }: GitSetup, args: string[]): Program | undefined {
  const command = findGit(untrusted);
  const options = ["core.hooksPath=/dev/null", "core.fsmonitor=", ...settings].flatMap((setting) => ["-c", setting]);
  return command ? { command, args: [...options, ...args], cwd, env: { ...env, LC_ALL: "C" } } : undefined;
}
