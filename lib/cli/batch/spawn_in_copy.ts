import { forShell } from "../../base/errors.ts";
import { firstLine } from "../../task/envelope.ts";
import type { DelegateContext, DelegateRequest, TurnOptions } from "../../task/request.ts";
import { type PatchEnvelope, Worktrees } from "../../task/copies.ts";
import { savePatch } from "../../workspace/folders.ts";
import { note, printable } from "../output.ts";
import { formatChanges } from "./report.ts";

/** `acp spawn --worktree`. The patch goes to a file as well, since what is printed may be lost in a pipe. */
export async function spawnInCopy(
  request: DelegateRequest,
  context: DelegateContext,
  options: TurnOptions,
): Promise<PatchEnvelope> {
  const worktrees = new Worktrees(context.config, (message) => options.onEvent?.({ type: "notice", message }));
  const envelope = await worktrees.delegate(request, context, {
    ...options,
    label: firstLine(request.task),
    save({ patch, worktree, task_id }): void {
      worktree!.patch_file = patch ? savePatch(context.config, task_id, patch) : "";
    },
  }).finally(() => worktrees.close());
  const changes = envelope.worktree!;
  const files = `${changes.files} file${changes.files === 1 ? "" : "s"}`;
  if (changes.patch_file) {
    const path = forShell(changes.patch_file);
    note(`Changed ${files} (${formatChanges(changes)}). At the top of the checkout: git apply ${printable(path)}`);
  } else if (!changes.kept) note("No file was changed");
  return envelope;
}
