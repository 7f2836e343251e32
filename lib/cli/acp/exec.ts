import { constants } from "node:os";
import process from "node:process";
import { hasCode, messageOf } from "../../base/errors.ts";
import type { Config } from "../../config/schema.ts";
import { contextOf } from "../../task/context.ts";
import { execute, openPlanned } from "../../task/exec.ts";
import { noticesOf } from "../../task/notices.ts";
import { plan } from "../../task/plan/plan.ts";
import { remediesFor } from "../../task/remedies.ts";
import type { Task } from "../../task/schema.ts";
import { Watchdog } from "../../task/watchdog.ts";
import { exitCodeOfError } from "../../base/exit_codes.ts";
import { interruption } from "../interruption.ts";
import { complain, outputFailed, relay } from "../output.ts";
import { TaskView } from "./view.ts";

/** As in a shell. */
const NOT_FOUND = 127;

/** `acp exec`. Resolves to the command's exit code. It has a deadline only if the flag gives one. */
export async function exec([command, ...args]: string[], flags: Task, config: Config): Promise<number> {
  const context = await contextOf(config);
  const planned = await plan(flags, context);
  const view = new TaskView({});
  const notice = (message: string): void => view.show({ type: "notice", message });
  noticesOf(planned).forEach(notice);
  await using cleanups = new AsyncDisposableStack();
  const { signal } = cleanups.adopt(new Watchdog(flags.timeout ?? 0, interruption()), (watchdog) => watchdog.stop());
  const sandbox = await openPlanned(planned, context, (event) => view.show(event));
  cleanups.defer(async () => view.showUndone(await sandbox.close()));
  try {
    const exit = await execute(sandbox, { command: command!, args }, signal, (child) => {
      process.stdin.pipe(child.stdin);
      relay(child.stdout, process.stdout);
      relay(child.stderr, process.stderr);
    });
    const remedies = exit.exitCode ? remediesFor(exit.output, sandbox) : [];
    if (remedies.length) notice(`It may have reached for what it was not given. Try ${remedies.join(", or ")}`);
    return exit.exitCode ?? 128 + constants.signals[exit.signal as NodeJS.Signals];
  } catch (error) {
    // A reader that has seen enough is no error worth a message.
    if (error === outputFailed.reason) return exitCodeOfError(error);
    if (!hasCode(error, "start_failed")) throw error;
    complain(messageOf(error));
    return NOT_FOUND;
  }
}
