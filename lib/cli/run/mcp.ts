import process from "node:process";
import { Toolbox } from "../../loop/toolbox.ts";
import { quote } from "../../base/errors.ts";
import type { Config } from "../../config/schema.ts";
import { serveOverStdio } from "../../mcp/stdio.ts";
import { EventsFile } from "../events_file.ts";
import { EXIT, exitCodeOfError } from "../exit_codes.ts";
import { interruption } from "../interruption.ts";
import { note, warn } from "../output.ts";
import { AT_TERMINAL } from "../terminal.ts";
import type { ParentFlags } from "./commands.ts";
import { rightsOf } from "./rights.ts";

/** `mcp`. Resolves to the exit code once the host has left and every agent has ended. */
export async function serveMcp(flags: ParentFlags, config: Config): Promise<number> {
  // Desktop hosts start their servers in `/` or the home folder.
  const rights = rightsOf(flags, config, { mayLackWorkspace: true });
  const events = flags.events ? new EventsFile(flags.events) : undefined;
  const toolbox = await Toolbox.open(config, rights, { emit: (event) => events?.write(event) });
  const { redactor, skills: { catalogue } } = toolbox;
  toolbox.notices.forEach(warn);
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
