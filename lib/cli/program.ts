import process from "node:process";
import { Interrupted, messageOf } from "../base/errors.ts";
import { VERSION } from "../base/version.ts";
import { Command, CommanderError, examples } from "./command.ts";
import { EXIT, exitCodeOfError } from "../base/exit_codes.ts";
import { complain, draw, flushOutput, outputFailed, print } from "./output.ts";

/** Commands by the word that they start with, in the order of the help. */
const GROUPS: [word: string | undefined, add: (program: Command, args: string[]) => Promise<void>][] = [
  ["acp", addAcp],
  ["run", async (program) => (await import("./run/commands.ts")).addRunCommands(program)],
  ["skills", async (program) => (await import("./skills/commands.ts")).addSkillsCommands(program)],
  ["fetch", async (program) => (await import("./broker/commands.ts")).addBrokerCommands(program)],
  [undefined, async (program) => (await import("./setup/commands.ts")).addSetupCommands(program, buildProgram)],
];

/** Its commands take their flags from a schema, whose library `--help` and `--version` need not wait for. */
async function addAcp(program: Command, args: string[]): Promise<void> {
  const acp = program.command("acp").description("delegate tasks to ACP coding agents");
  if (args.includes("acp")) (await import("./acp/commands.ts")).addAcpCommands(acp);
}

/**
 * The flags and help of the commands that `args` may mean: defining them all takes a tenth of a short run. An action
 * imports its own code when it runs, and sets `process.exitCode`.
 */
async function buildProgram(args: string[]): Promise<Command> {
  const program = new Command("mistermorph").exitOverride().configureOutput({ writeOut: print, writeErr: draw });
  program
    .description("Hand a task to any ACP coding agent, confined, and get a result that a script can trust.")
    .version(VERSION)
    .option("--config <file>", "the config file (default: $MISTER_MORPH_CONFIG, else ~/.morph/config.yaml)")
    .configureHelp({ showGlobalOptions: true })
    .addHelpText("after", examples('mistermorph acp spawn --agent claude --json "Summarize README.md"'));
  if (args.some((arg) => arg.startsWith("--log-"))) (await import("./run/flags.ts")).addLogFlags(program);
  const named = GROUPS.filter(([word]) => word && word === args[0]);
  for (const [, add] of named.length ? named : GROUPS) await add(program, args);
  return program;
}

/** Runs one command line, and resolves to its exit code once all output is flushed. */
export async function runProgram(args: string[]): Promise<number> {
  const code = await (await buildProgram(args)).parseAsync(args, { from: "user" })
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
