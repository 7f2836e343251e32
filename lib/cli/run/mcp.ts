import process from "node:process";
import { noticesFor, toolboxFor } from "../../loop/toolbox.ts";
import { quote } from "../../base/errors.ts";
import type { Config } from "../../config/schema.ts";
import { serveOverStdio } from "../../mcp/stdio.ts";
import { contextOf } from "../../task/context.ts";
import { EventsFile } from "../../task/events_file.ts";
import { planTools } from "../../task/plan/tools.ts";
import { EXIT, exitCodeOfError } from "../../base/exit_codes.ts";
import { interruption } from "../interruption.ts";
import { note, warn } from "../output.ts";
import { AT_TERMINAL } from "../terminal.ts";
import type { ParentFlags } from "./flags.ts";

/** `mcp`. Resolves to the exit code once the host has left and every agent has ended. */
export async function serveMcp(flags: ParentFlags, config: Config): Promise<number> {
  const context = await contextOf(config, flags);
  const plan = await planTools({ ...flags, isForHost: true }, context);
  const events = flags.events ? new EventsFile(flags.events) : undefined;
  const toolbox = toolboxFor(plan, context, (event) => events?.write(event));
  const [{ redactor }, { catalogue }] = [context.secrets, plan.skills];
  noticesFor(plan, context).forEach(warn);
  if (!config.tools.acp_spawn.enabled) warn(`acp_spawn is off: set tools.acp_spawn.enabled in ${quote(config.file)}`);
  if (AT_TERMINAL.stdin) note("Waiting for an MCP host on stdin. Ctrl-C ends it");
  const signal = interruption();
  try {
    await serveOverStdio(toolbox.forHost(), {
      input: process.stdin,
      output: process.stdout,
      signal,
      redactor,
      instructions: catalogue ? redactor.text(`Read a skill with the read_skill tool.\n${catalogue}`) : undefined,
      onError: (error) => warn(redactor.text(error.message)),
    });
  } finally {
    await toolbox.close();
    events?.close();
  }
  return signal.aborted ? exitCodeOfError(signal.reason) : EXIT.done;
}
