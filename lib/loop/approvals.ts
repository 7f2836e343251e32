import type { AskPermission } from "../acp/permissions.ts";
import { Failure } from "../base/errors.ts";
import type { Config } from "../config/schema.ts";
import type { BashOptions } from "../tools/bash.ts";

/** Puts each command to the user, if the config asks for that. Where nobody can be asked, none runs. */
export function commandApproval({ guard, tools }: Config, ask: AskPermission | undefined): BashOptions["approve"] {
  const key = tools.bash.confirm
    ? "tools.bash.confirm"
    : guard.enabled && guard.approvals?.enabled && "guard.approvals.enabled";
  if (!key) return undefined;
  return async (command, cwd, signal) => {
    if (!ask) throw new Failure("denied", `Cannot run the command: ${key} is set, and there is no terminal to ask at`);
    const call = { id: "", kind: "bash", status: "pending", title: command, command, paths: cwd ? [`in ${cwd}`] : [] };
    const isAllowed = await ask(call, signal);
    signal.throwIfAborted();
    if (!isAllowed) throw new Failure("denied", "Cannot run the command: the user refused");
  };
}
