import { messageOf } from "../../base/errors.ts";
import type { Config } from "../../config/schema.ts";
import { delegate, MAX_TASK_LENGTH } from "../../task/conversation.ts";
import { buildEnvelope } from "../../task/envelope.ts";
import { EventsFile } from "../events_file.ts";
import { exitCodeOfErrorCode } from "../exit_codes.ts";
import { interruption } from "../interruption.ts";
import { complain, printJson } from "../output.ts";
import { readStdin } from "../stdin.ts";
import { terminalAsker } from "./ask.ts";
import type { TaskFlags } from "./flags.ts";
import { outputSchemaOf, requestOf } from "./request.ts";
import { TaskView } from "./view.ts";

type SpawnFlags = TaskFlags & { agent: string };

/** `acp spawn`. Resolves to the exit code. With `--json` a bad config or request gets an envelope too. */
export async function spawn(task: string, flags: SpawnFlags, loadConfig: () => Promise<Config>): Promise<number> {
  let signal: AbortSignal | undefined;
  let events: EventsFile | undefined;
  const run = async (): ReturnType<typeof delegate> => {
    const config = await loadConfig();
    const request = {
      ...requestOf(flags),
      outputSchema: flags.outputSchema ? await outputSchemaOf(flags.outputSchema) : undefined,
      task: task === "-" ? await readStdin(MAX_TASK_LENGTH) : task,
    };
    if (flags.events) events = new EventsFile(flags.events);
    signal = interruption();
    const view = new TaskView(flags, Boolean(request.outputSchema));
    const start = flags.worktree ? (await import("../batch/spawn_in_copy.ts")).spawnInCopy : delegate;
    return start(request, { config, ask: terminalAsker(view.screen) }, {
      signal,
      onEvent(event): void {
        events?.write(event);
        view.show(event);
      },
    });
  };
  const envelope = await run().catch((failure) => {
    complain(messageOf(failure));
    return buildEnvelope({ failure, output_schema: flags.outputSchema });
  });
  if (flags.json) printJson(envelope);
  events?.close();
  return exitCodeOfErrorCode(envelope.error_code, signal);
}
