// A task file often comes with a checkout, and a model may write anything. Either may only narrow its parent's rights.
import { quote, UsageError } from "../../base/errors.ts";
import { isInside, realUserPath } from "../../base/paths.ts";
import type { PermissionMode } from "../../config/choices.ts";
import { isInsideAny } from "../../sandbox/links.ts";
import { checkoutOf } from "../../git/layout.ts";
import { type Task, TASK_KEYS, valuesOf } from "../schema.ts";
import type { Reach } from "./reach.ts";

const STRICTNESS: Record<PermissionMode, number> = { auto: 0, ask: 1, deny: 2 };

const isLooser = (mode: PermissionMode, than: PermissionMode): boolean => STRICTNESS[mode] < STRICTNESS[than];

/** A task's keys over the user's flags. Throws a `UsageError` if one would undo a flag, however trusted the task is. */
export function laidOver(task: Task, flags: Task): Task {
  checkKeepsFlags(task, flags);
  const merged: Record<string, unknown> = {};
  for (const { name, replaces } of TASK_KEYS) {
    const [own, given] = [task[name as keyof Task], flags[name as keyof Task]];
    const value = Array.isArray(own) && Array.isArray(given) && !replaces ? [...given, ...own] : own ?? given;
    if (value !== undefined) merged[name] = value;
  }
  // A task that gives up writing has no use for the flags' place to write in.
  return task.readOnly ? { ...merged, worktree: task.worktree, writeRoot: task.writeRoot } : merged;
}

function checkKeepsFlags(task: Task, flags: Task): void {
  const undoes = (key: string, flag: string): UsageError => new UsageError(`${key} would undo ${flag}`);
  if (flags.readOnly && task.readOnly === false) throw undoes("read_only: false", "--read-only");
  if (flags.worktree && task.worktree === false && !task.readOnly) throw undoes("worktree: false", "--worktree");
  if (flags.sandbox && flags.sandbox !== "off" && task.sandbox === "off") {
    throw undoes("sandbox: off", `--sandbox ${flags.sandbox}`);
  }
  if (flags.permissions && task.permissions && isLooser(task.permissions, flags.permissions)) {
    throw undoes(`permissions: ${task.permissions}`, `--permissions ${flags.permissions}`);
  }
  const outside = flags.writeRoot &&
    task.writeRoot?.find((root) => !isInsideAny(realUserPath(root), flags.writeRoot!.map(realUserPath)));
  if (outside) throw undoes(`write_root ${quote(outside)}`, "--write-root");
}

/** What a task adds to `given`, the reach of the flags alone, in words. There is none if they make no usable one. */
export function wideningsOf(task: Task, flags: Task, reach: Reach, given?: Reach): string[] {
  const known = valuesOf(flags);
  const added = valuesOf(task).filter(({ key, value }) =>
    !known.some((flag) => flag.key === key && flag.value === value)
  );
  const writable = given?.writeRoots ?? [];
  const named = added.filter(({ key, value }) => key.widens === "reach" && key.isPath?.(value));
  // A copy holds the whole checkout, and its history.
  const copied = task.worktree && !flags.worktree ? checkoutOf(reach.cwd) ?? [] : [];
  const read = [reach.cwd, copied, reach.readRoots, named.map(({ value }) => realUserPath(value))].flat().filter((
    path,
  ) =>
    path !== given?.cwd && !isInsideAny(path, [...given?.readRoots ?? [], ...writable]) &&
    !reach.writeRoots.includes(path)
  );
  // Relative `deny_paths` move with the cwd, off what they were meant to hide.
  const bared = (given?.denyPaths ?? []).filter((path) =>
    !isInsideAny(path, reach.denyPaths) &&
    [...reach.readRoots, ...reach.writeRoots].some((root) => isInside(path, root) || isInside(root, path))
  );
  // Outside the roots lie the settings that restrain an agent, such as an administrator's.
  const roots = [given, reach].flatMap((some) => [...some?.readRoots ?? [], ...some?.writeRoots ?? []]);
  const lifted = task.denyPath
    ? reach.denyPaths.filter((path) => !isInsideAny(path, [...roots, ...given?.denyPaths ?? []]))
    : [];
  return [
    ...lifted.map((path) => `hiding ${quote(path)}, which is outside its roots`),
    ...task.sandbox === "off" && given?.sandbox !== "off" ? ["running with no sandbox"] : [],
    ...task.permissions && isLooser(task.permissions, given?.permissions ?? "deny")
      ? [`permissions: ${task.permissions}`]
      : [],
    ...reach.writeRoots.filter((root) => !isInsideAny(root, writable)).map((root) => `writing in ${quote(root)}`),
    ...[...new Set([...read, ...bared])].map((path) => `reading ${quote(path)}`),
    ...added.flatMap(({ key: { widens }, value }) => typeof widens === "function" ? widens(value) : []),
  ];
}
