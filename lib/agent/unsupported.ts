import { quote, UsageError } from "../base/errors.ts";
import type { Config } from "../config/schema.ts";

/** Refuses a config that asks for one of the Go program's safeguards which we lack: the user would count on it. */
export function refuseMissingSafeguards({ guard, tools, file }: Config): void {
  const refuse = (key: string, why: string): UsageError =>
    new UsageError(`Cannot honour ${key}: ${why}. Remove it from ${quote(file)}`);
  const noApprovals = "nobody is asked before a tool runs; the sandbox confines it instead";
  if (tools.bash.enabled && tools.bash.confirm) throw refuse("tools.bash.confirm", noApprovals);
  if (!guard.enabled) return;
  if (guard.approvals?.enabled) throw refuse("guard.approvals.enabled", noApprovals);
  if (guard.redaction?.enabled && guard.redaction.patterns.length) {
    throw refuse("guard.redaction.patterns", "secrets are redacted by their values, which auth_profiles gives");
  }
}
