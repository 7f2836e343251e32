// A task file often comes with a checkout. By itself it may only narrow what the user's config and flags give.
import { quote, UsageError } from "../../base/errors.ts";
import { isInside, realPath, resolveUserPath } from "../../base/paths.ts";
import type { PermissionMode } from "../../config/choices.ts";
import type { AgentProfile } from "../../task/profile.ts";
import { checkoutOf } from "../../git/layout.ts";
import type { TaskFlags } from "../acp/flags.ts";
import { isSchemaFile } from "../acp/request.ts";

const STRICTNESS: Record<PermissionMode, number> = { auto: 0, ask: 1, deny: 2 };

const real = (path: string): string => realPath(resolveUserPath(path));
const isUnder = (path: string, roots: string[]): boolean => roots.some((root) => isInside(path, root));
const isLooser = (mode: PermissionMode, than: PermissionMode): boolean => STRICTNESS[mode] < STRICTNESS[than];

/** Throws a `UsageError` if a line would undo a flag. Trusting the file does not change that. */
export function checkKeepsFlags(line: TaskFlags, flags: TaskFlags): void {
  const undoes = (key: string, flag: string): UsageError => new UsageError(`${key} would undo ${flag}`);
  if (flags.readOnly && line.readOnly === false) throw undoes("read_only: false", "--read-only");
  if (flags.worktree && line.worktree === false && !line.readOnly) throw undoes("worktree: false", "--worktree");
  if (flags.sandbox && flags.sandbox !== "off" && line.sandbox === "off") {
    throw undoes("sandbox: off", `--sandbox ${flags.sandbox}`);
  }
  if (flags.permissions && line.permissions && isLooser(line.permissions, flags.permissions)) {
    throw undoes(`permissions: ${line.permissions}`, `--permissions ${flags.permissions}`);
  }
  const outside = flags.writeRoot && line.writeRoot?.find((root) => !isUnder(real(root), flags.writeRoot!.map(real)));
  if (outside) throw undoes(`write_root ${quote(outside)}`, "--write-root");
}

/** What a line adds to `given`, the profile that the flags alone make. There is none if they make no usable one. */
export function grantsOf(line: TaskFlags, flags: TaskFlags, profile: AgentProfile, given?: AgentProfile): string[] {
  const writable = given?.writeRoots ?? [];
  const readable = [...given?.readRoots ?? [], ...writable];
  const reached = [...profile.readRoots, ...profile.writeRoots];
  const schemas = line.outputSchema && isSchemaFile(line.outputSchema) ? [line.outputSchema] : [];
  // A copy holds the whole checkout, and its history.
  const copied = line.worktree && !flags.worktree ? checkoutOf(profile.cwd) ?? [] : [];
  const read = [
    profile.cwd,
    ...[copied].flat(),
    ...profile.readRoots,
    ...[...line.skillsDir ?? [], ...schemas].map(real),
  ]
    .filter((path) => path !== given?.cwd && !isUnder(path, readable) && !profile.writeRoots.includes(path));
  // Relative `deny_paths` move with the cwd, off what they were meant to hide.
  const bared = (given?.denyPaths ?? []).filter((path) =>
    !isUnder(path, profile.denyPaths) && reached.some((root) => isInside(path, root) || isInside(root, path))
  );
  const added = (key: "authProfile" | "mcpConfig"): string[] =>
    (line[key] ?? []).filter((item) => !flags[key]?.includes(item));
  return [
    ...line.sandbox === "off" && given?.sandbox !== "off" ? ["running with no sandbox"] : [],
    ...line.permissions && isLooser(line.permissions, given?.permissions ?? "deny")
      ? [`permissions: ${line.permissions}`]
      : [],
    ...profile.writeRoots.filter((root) => !isUnder(root, writable)).map((root) => `writing in ${quote(root)}`),
    ...[...new Set([...read, ...bared])].map((path) => `reading ${quote(path)}`),
    ...added("authProfile").map((id) => `the auth profile ${quote(id)}`),
    ...added("mcpConfig").map((file) => `the MCP servers of ${quote(file)}, with any of your variables that it names`),
    ...line.events ? [`overwriting ${quote(real(line.events))} with events`] : [],
  ];
}
