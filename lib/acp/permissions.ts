import { isAbsolute } from "node:path";
import { messageOf } from "../base/errors.ts";
import { resolveUserPath } from "../base/paths.ts";
import type { PermissionMode } from "../config/choices.ts";
import { isInsideAny } from "../sandbox/links.ts";
import { type Access, checkAccess, type Policy } from "../sandbox/policy.ts";
import { itemsOf, wordOf } from "./fields.ts";
import type { ToolCall } from "./updates.ts";

/** Asks a person whether a call may go ahead. The question is withdrawn when `signal` aborts. */
export type AskPermission = (call: ToolCall, signal: AbortSignal) => Promise<boolean>;

export interface PermissionRules {
  /** `unlisted` refuses as `deny` does: the agent asks only about tools that `allowed_tools` does not list. */
  mode: PermissionMode | "unlisted";
  /** The agent was put in a mode that changes nothing. It may still ask to, or ask to leave that mode. */
  onlyLooks?: boolean;
  policy: Policy;
  ask?: AskPermission;
}

export interface Decision {
  outcome: { outcome: "selected"; optionId: string } | { outcome: "cancelled" };
  /** Why it was refused, if it was. */
  refusal?: string;
}

const LOOKING_KINDS = ["read", "search", "fetch", "think"];
const ACCESS_BY_KIND = new Map<string, Access>([
  ["read", "read"],
  ["search", "read"],
  ["edit", "write"],
  ["delete", "write"],
  ["move", "write"],
]);

/** Answers a `session/request_permission`. No lasting option is ever chosen, to allow or to refuse. */
export async function decide(
  call: ToolCall,
  options: unknown,
  rules: PermissionRules,
  turn: AbortSignal,
): Promise<Decision> {
  const allow = optionOfKind(options, "allow_once");
  const refusal = outsideRoots(call, rules.policy) ??
    (allow === undefined ? "the agent offered no way to allow it just once" : await objection(call, rules, turn));
  if (turn.aborted) return { outcome: { outcome: "cancelled" } };
  const optionId = refusal ? optionOfKind(options, "reject_once") : allow;
  return { outcome: optionId === undefined ? { outcome: "cancelled" } : { outcome: "selected", optionId }, refusal };
}

async function objection(
  call: ToolCall,
  { mode, onlyLooks, policy, ask }: PermissionRules,
  turn: AbortSignal,
): Promise<string | undefined> {
  if (turn.aborted) return undefined;
  if (mode === "auto") {
    return onlyLooks && !leavesWorkAlone(call, policy) ? "the mode that was chosen changes nothing" : undefined;
  }
  if (mode === "deny") return "permissions is deny";
  if (mode === "unlisted") return "allowed_tools does not list it, and permission_mode is dontAsk";
  if (!ask) return "permissions is ask, and there is no terminal to ask at";
  return await ask(call, turn).catch(() => false) ? undefined : "the user refused";
}

/** An agent keeps its plan in a file of its private state. */
function leavesWorkAlone({ kind, paths }: ToolCall, policy: Policy): boolean {
  const isPrivate = (path: string): boolean =>
    !isInsideAny(checkAccess(policy, absolute(path, policy.cwd), "write"), policy.writeRoots);
  return LOOKING_KINDS.includes(kind) || (kind === "edit" && paths.length > 0 && paths.every(isPrivate));
}

function outsideRoots({ kind, paths }: ToolCall, policy: Policy): string | undefined {
  const access = ACCESS_BY_KIND.get(kind);
  if (!access) return undefined;
  if (access === "write" && policy.writeRoots.length === 0 && paths.length === 0) return "the run is read-only";
  try {
    for (const path of paths) checkAccess(policy, absolute(path, policy.cwd), access);
  } catch (error) {
    return messageOf(error);
  }
}

/** Joined without tidying, since `link/..` is not the same place as `.`. */
function absolute(path: string, cwd: string): string {
  if (path.startsWith("~/")) return resolveUserPath(path);
  return isAbsolute(path) ? path : `${cwd}/${path}`;
}

/** Ids and their order vary by agent, so the kind decides. The id stands in only where there is no kind. */
function optionOfKind(options: unknown, kind: string): string | undefined {
  const offered = itemsOf(options).map((option) => ({ id: option.optionId ?? option.id, kind: option.kind }));
  const id = offered.find((option) => wordOf(option.kind ?? option.id).toLowerCase().replaceAll("-", "_") === kind)?.id;
  return typeof id === "string" ? id : undefined;
}
