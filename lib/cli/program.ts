import process from "node:process";
import { Interrupted, messageOf } from "../base/errors.ts";
import { VERSION } from "../base/version.ts";
import { addAcpCommands } from "./acp/commands.ts";
import { addBrokerCommands } from "./broker/commands.ts";
import { Command, CommanderError, examples } from "./command.ts";
import { EXIT, exitCodeOfError } from "./exit_codes.ts";
import { complain, draw, flushOutput, outputFailed, print } from "./output.ts";
import { addRunCommands } from "./run/commands.ts";
import { addSetupCommands } from "./setup/commands.ts";
import { addSkillsCommands } from "./skills/commands.ts";

/** Every command's flags and help. An action imports its own code when it runs, and sets `process.exitCode`. */
function buildProgram(): Command {
  const program = new Command("mistermorph").exitOverride().configureOutput({ writeOut: print, writeErr: draw });
  program
    .description("Hand a task to any ACP coding agent, confined, and get a result that a script can trust.")
    .version(VERSION)
    .option("--config <file>", "the config file (default: $MISTER_MORPH_CONFIG, else ~/.morph/config.yaml)")
    .configureHelp({ showGlobalOptions: true })
    .addHelpText("after", examples('mistermorph acp spawn --agent claude --json "Summarize README.md"'));
  addAcpCommands(program);
  addRunCommands(program);
  addSkillsCommands(program);
  addBrokerCommands(program);
  addSetupCommands(program, buildProgram);
  return program;
}

/** Runs one command line, and resolves to its exit code once all output is flushed. */
export async function runProgram(args: string[]): Promise<number> {
  const code = await buildProgram().parseAsync(args, { from: "user" })
    .then(() => Number(process.exitCode ?? EXIT.done), report);
  await flushOutput();
  if (!outputFailed.aborted) return code;
  // A reader that has seen enough, such as `head`, is no error worth a message.
  if (!(outputFailed.reason instanceof Interrupted)) complain(messageOf(outputFailed.reason));
  await flushOutput();
  return code || exitCodeOfError(outputFailed.reason);
}

function report(error: unknown): number {
  // Commander has printed its own message.
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.done : EXIT.usage;
  complain(messageOf(error));
  return exitCodeOfError(error);
}
