import { forShell, messageOf } from "../../base/errors.ts";
import type { Config } from "../../config/schema.ts";
import { contextOf } from "../../task/context.ts";
import { buildEnvelope, type Envelope } from "../../task/envelope.ts";
import { EventsFile } from "../../task/events_file.ts";
import { MAX_TASK_LENGTH, plan } from "../../task/plan/plan.ts";
import { run } from "../../task/run.ts";
import type { Task } from "../../task/schema.ts";
import { exitCodeOfErrorCode } from "../../base/exit_codes.ts";
import { interruption } from "../interruption.ts";
import { complain, note, printable, printJson } from "../output.ts";
import { pipedInput, readStdin } from "../stdin.ts";
import { terminalAsker } from "./ask.ts";
import { formatChanges, TaskView } from "./view.ts";

/** `acp spawn`. Resolves to the exit code. With `--json` a bad config or request gets an envelope too. */
export async function spawn(task: Task, loadConfig: () => Promise<Config>): Promise<number> {
  let signal: AbortSignal | undefined;
  let events: EventsFile | undefined;
  const start = async (): Promise<Envelope> => {
    const context = await contextOf(await loadConfig());
    const planned = await plan(task.task === "-" ? { ...task, task: await readStdin(MAX_TASK_LENGTH) } : task, context);
    if (task.events) events = new EventsFile(task.events);
    signal = interruption();
    const view = new TaskView(task, Boolean(planned.outputSchema));
    const onEvent: typeof view.show = (event) => (events?.write(event), view.show(event));
    const input = task.task === "-"
      ? undefined
      : pipedInput(MAX_TASK_LENGTH, (message) => onEvent({ type: "notice", message }));
    return run(planned, context, { signal, onEvent, input, ask: terminalAsker(view.screen) });
  };
  const envelope = await start().catch((failure) => {
    complain(messageOf(failure));
    return buildEnvelope({ failure, output_schema: task.outputSchema });
  });
  if (envelope.worktree) noteChanges(envelope.worktree);
  if (task.json) printJson(envelope);
  events?.close();
  return exitCodeOfErrorCode(envelope.error_code, signal);
}

function noteChanges(changes: NonNullable<Envelope["worktree"]>): void {
  const { files, patch_file, kept } = changes;
  if (patch_file) {
    const counts = `${files} file${files === 1 ? "" : "s"} (${formatChanges(changes)})`;
    note(`Changed ${counts}. At the top of the checkout: git apply ${printable(forShell(patch_file))}`);
  } else if (!kept) note("No file was changed");
}
