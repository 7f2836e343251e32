import { quote, UsageError } from "../base/errors.ts";
import type { Config } from "../config/schema.ts";

/** Refuses a config that asks for the Go program's approvals, which we lack: the user would count on them. */
export function refuseApprovals({ guard, tools, file }: Config): void {
  const key = tools.bash.enabled && tools.bash.confirm
    ? "tools.bash.confirm"
    : guard.enabled && guard.approvals?.enabled && "guard.approvals.enabled";
  if (!key) return;
  throw new UsageError(
    `Cannot honour ${key}: nobody is asked before a tool runs; the sandbox confines it instead. ` +
      `Remove it from ${quote(file)}`,
  );
}
