// Where an agent works and how it is held there: the part of a plan that is compared with a parent's.
import { existsSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute } from "node:path";
import { forShell, quote, UsageError } from "../../base/errors.ts";
import { isInside, realPath, resolveUserPath } from "../../base/paths.ts";
import type { AgentConfig } from "../../config/agent_schema.ts";
import type { PermissionMode } from "../../config/choices.ts";
import type { Config } from "../../config/schema.ts";
import { checkoutOf } from "../../git/layout.ts";
import { isInsideAny } from "../../sandbox/links.ts";
import { type Task, valuesOf } from "../schema.ts";
import type { Rights } from "./rights.ts";

export interface Reach extends
  Pick<
    Rights,
    "sandbox" | "cwd" | "readRoots" | "writeRoots" | "statePaths" | "denyPaths" | "repository" | "spelledPaths"
  > {
  permissions: PermissionMode;
}

/** A root as the user spelled it, and the folder that it is relative to. */
interface SpelledRoot {
  path: string;
  from?: string;
}

export function reachOf(task: Task, profile: AgentConfig, config: Config): Reach {
  const { readOnly, readRoot = [], writeRoot, denyPath = [], subdirectory } = task;
  if (readOnly && writeRoot?.length) throw new UsageError("Cannot use --read-only together with --write-root");
  const sandbox = task.sandbox ?? profile.sandbox ?? config.sandbox;
  if (sandbox === "off" && denyPath.length) {
    throw new UsageError("Cannot use --deny-path with the sandbox off: nothing would hide it");
  }
  const cwd = task.cwd ?? (profile.cwd || ".");
  const base = existingFolder(cwd, "cwd");
  const inBase = (paths: string[]): SpelledRoot[] => paths.map((path) => ({ path, from: base }));
  const here = (paths: string[]): SpelledRoot[] => paths.map((path) => ({ path }));
  const absolute = (paths: SpelledRoot[]): string[] => paths.map(({ path, from }) => resolveUserPath(path, from));
  const writable = writeRoot ? here(writeRoot) : inBase(profile.write_roots ?? ["."]);
  const readable = [...inBase(profile.read_roots?.length ? profile.read_roots : ["."]), ...here(readRoot)];
  const roots = readOnly ? resolveRoots([...readable, ...writable], []) : resolveRoots(readable, writable);
  const state = absolute(inBase(profile.state_paths));
  // Beside `--cwd`, a relative path could mean either place, and hiding the wrong one would leak the other.
  const denied = [...new Set(absolute([...inBase([...profile.deny_paths, ...denyPath]), ...here(denyPath)]))];
  return {
    sandbox,
    permissions: task.permissions ?? profile.permissions,
    cwd: subdirectory ? subdirectoryOf(subdirectory, base, [...roots.readRoots, ...roots.writeRoots]) : base,
    ...roots,
    statePaths: state.map(realPath),
    denyPaths: denied.map(realPath),
    repository: profile.read_roots?.length ? undefined : repositoryAround(base, roots.writeRoots),
    spelledPaths: [
      resolveUserPath(cwd),
      ...absolute([...readable, ...writable]),
      ...state,
      ...denied,
      ...pathsIn(task),
    ],
  };
}

/** A task's git is no wider than its parent's: a narrower folder must not bring it a repository, or the right to commit. */
export function repositoryWithin({ repository }: Reach, given: Reach | undefined): Reach["repository"] {
  if (!repository || !given) return undefined;
  const { top } = repository;
  const shared = given.repository?.top === top ? given.repository : undefined;
  if (!shared && !isInsideAny(top, [...given.readRoots, ...given.writeRoots])) return undefined;
  return { top, isWritable: repository.isWritable && (shared?.isWritable || isInsideAny(top, given.writeRoots)) };
}

/** A repository of the whole home folder holds settings, and not a project. */
function repositoryAround(folder: string, writeRoots: string[]): Reach["repository"] {
  const top = checkoutOf(folder);
  if (!top || top === folder || takesInHome(top) || isInsideAny(top, writeRoots)) return undefined;
  return { top, isWritable: isInsideAny(folder, writeRoots) };
}

/** The files and folders that a task's keys name for reading. */
export function pathsIn(task: Task): string[] {
  return valuesOf(task).filter(({ key, value }) => key.isPath?.(value)).map(({ value }) => resolveUserPath(value));
}

export function takesInHome(real: string): boolean {
  return isInside(realPath(homedir()), real);
}

/** The real path of a folder that must exist. `what` names it in the error. */
export function existingFolder(path: string, what: string, from?: string): string {
  const real = existingPath(path, what, from);
  if (!statSync(real).isDirectory()) throw new UsageError(`Cannot use ${what} ${quote(path)}: it is not a folder`);
  return real;
}

/** Real paths for the roots. One that takes in HOME must be spelled as an absolute path, or lie in one that is. */
function resolveRoots(read: SpelledRoot[], write: SpelledRoot[]): Pick<Reach, "readRoots" | "writeRoots"> {
  const resolveAll = (roots: SpelledRoot[], what: string, granted: string[]): string[] => {
    const resolved = roots.map(({ path, from }) => ({ path, real: existingPath(path, what, from) }));
    const deliberate = [...granted, ...resolved.filter(({ path }) => isAbsolute(path)).map(({ real }) => real)];
    const slip = resolved.find(({ real }) => takesInHome(real) && !isInsideAny(real, deliberate));
    if (slip) {
      throw new UsageError(
        `Refusing ${what} ${quote(slip.path)}: it takes in your whole home folder. Start in a project folder, ` +
          `or if you mean it, spell it out: --${what.replace(" ", "-")} ${forShell(slip.real)}`,
      );
    }
    return [...new Set(resolved.map(({ real }) => real))];
  };
  const writeRoots = resolveAll(write, "write root", []);
  return { writeRoots, readRoots: resolveAll(read, "read root", writeRoots) };
}

export function existingPath(path: string, what: string, from?: string): string {
  const absolute = resolveUserPath(path, from);
  if (!existsSync(absolute)) throw new UsageError(`Cannot use ${what} ${quote(path)}: ${absolute} does not exist`);
  return realPath(absolute);
}

function subdirectoryOf(path: string, base: string, roots: string[]): string {
  const real = realPath(resolveUserPath(path, base));
  if (real !== base && !isInsideAny(real, roots)) {
    throw new UsageError(`Cannot use cwd ${quote(path)}: it is outside the agent's roots`);
  }
  return existingFolder(real, "cwd");
}
