import process from "node:process";
import { taskSchema } from "../../task/schema.ts";
import { addBatchCommand } from "../batch/commands.ts";
import { type Command, configOf, examples } from "../command.ts";
import { withFlags } from "../flags.ts";

export function addAcpCommands(acp: Command): void {
  acp.addHelpText("after", examples('mistermorph acp spawn --agent claude "Summarize README.md"'));
  addSpawn(acp);
  addBatchCommand(acp);
  addChat(acp);
  addExec(acp);
  acp.command("agents").description("list the profiles and presets, and whether each can start")
    .option("--json", "print JSON")
    .addHelpText("after", examples("mistermorph acp agents"))
    .action(async (flags, command) => (await import("./agents.ts")).listAgents(await configOf(command), flags));
  addSessions(acp);
}

function addSpawn(acp: Command): void {
  withFlags(acp.command("spawn"), taskSchema, { without: ["task"], required: ["agent"] }).description(
    "hand one task to an agent",
  )
    .argument("<task>", "what to do; - reads it from stdin")
    .addHelpText(
      "after",
      examples(
        'mistermorph acp spawn --agent claude --json "Summarize README.md"',
        "git diff | mistermorph acp spawn --agent codex --read-only --output-schema review.json -",
        'mistermorph acp spawn --agent claude --worktree "Fix the failing test"',
      ),
    )
    .action(async (task, flags, command) => {
      process.exitCode = await (await import("./spawn.ts")).spawn({ ...flags, task }, () => configOf(command));
    });
}

function addChat(acp: Command): void {
  withFlags(acp.command("chat"), taskSchema, {
    without: ["task", "outputSchema", "worktree", "json"],
    required: ["agent"],
  }).description("hold many turns with one warm agent")
    .option("--json", "print each turn's envelope on one line")
    .addHelpText("after", examples("mistermorph acp chat --agent claude --permissions ask"))
    .action(async (flags, command) => {
      process.exitCode = await (await import("./chat.ts")).chat(flags, await configOf(command));
    });
}

function addExec(acp: Command): void {
  const ofSandbox = {
    agent: true,
    cwd: true,
    readOnly: true,
    readRoot: true,
    writeRoot: true,
    denyPath: true,
    env: true,
    sandbox: true,
    skill: true,
    skillsDir: true,
    timeout: true,
  } as const;
  withFlags(acp.command("exec"), taskSchema.pick(ofSandbox))
    .description("run a command in the sandbox that the agent would get, or with no --agent, under the default policy")
    .usage("[options] -- <command...>").argument("<command...>", "a program and its arguments")
    .showHelpAfterError("Put -- before the command, as in: mistermorph acp exec -- npm test --silent")
    .addHelpText(
      "after",
      examples("mistermorph acp exec -- npm test", "mistermorph acp exec --agent claude --read-only -- git status"),
    )
    .action(async (words, flags, command) => {
      process.exitCode = await (await import("./exec.ts")).exec(words, flags, await configOf(command));
    });
}

function addSessions(acp: Command): void {
  const sessions = acp.command("sessions").description("manage the conversations that --session saved")
    .addHelpText("after", examples("mistermorph acp sessions list"));
  sessions.command("list").description("list the saved sessions").option("--json", "print JSON")
    .addHelpText("after", examples("mistermorph acp sessions list --json"))
    .action(async (flags, command) => (await import("./sessions.ts")).list(await configOf(command), flags));
  const descriptions = {
    show: "show a session and its turns",
    cancel: "cancel the turn that a session is running, from any process",
    close: "end a session's run, and delete the session",
  };
  for (const verb of ["show", "cancel", "close"] as const) {
    sessions.command(verb).description(descriptions[verb]).argument("<name>").option("--json", "print JSON")
      .addHelpText("after", examples(`mistermorph acp sessions ${verb} review`))
      .action(async (name, flags, command) =>
        (await import("./sessions.ts"))[verb](await configOf(command), name, flags)
      );
  }
}
