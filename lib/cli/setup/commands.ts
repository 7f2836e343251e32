import process from "node:process";
import { Argument, type Command, configFlag, durationFlag, examples, Option, repeatable } from "../command.ts";

const SHELLS = ["bash", "zsh", "fish"] as const;

export function addSetupCommands(program: Command, buildProgram: (args: string[]) => Promise<Command>): void {
  program.command("init").description("write a short starter config, unless there is one")
    .option("--json", "print JSON")
    .addHelpText("after", examples("mistermorph init", "mistermorph init --config ci/mistermorph.yaml"))
    .action(async (flags, command) => (await import("./init.ts")).init(configFlag(command), flags));

  program.command("doctor").description(
    "check the config, the sandbox, this project's tools and each agent, and say how to fix them",
  )
    .option("-a, --agent <name>", "check this agent alone, and download it if need be (repeatable)", repeatable)
    .option("--read-root <path>", "one more place that the project's tools may read (repeatable)", repeatable)
    .option("--env <NAME[=value]>", "one more variable for them (repeatable)", repeatable)
    .addOption(
      new Option("--timeout <duration>", "the longest to wait for an agent").argParser(durationFlag)
        .default(120_000, "2m"),
    )
    .option("--json", "print JSON, with every path that each agent can reach")
    .addHelpText("after", examples("mistermorph doctor", "mistermorph doctor --agent claude --json"))
    .action(async (flags, command) => {
      process.exitCode = await (await import("./doctor.ts")).doctor(configFlag(command), flags);
    });

  program.command("permissions").description("print the least `deno run` flags that a command needs with this config")
    .usage("[options] [-- command...]")
    .argument("[command...]", "a command line, after -- (default: a task for any agent that is set up)")
    .option("--json", "print JSON, with a permission set for deno.json")
    .showHelpAfterError("Put -- before the command, as in: mistermorph permissions -- skills list --json")
    .addHelpText("after", examples('mistermorph permissions -- acp spawn --agent claude "Summarize README.md"'))
    .action(async (words, { json }, command) =>
      (await import("./permissions.ts")).printPermissions(await buildProgram(words), words, {
        json,
        config: configFlag(command),
      })
    );

  program.command("completions").description("print the completion script of a shell")
    .addArgument(new Argument("<shell>").choices(SHELLS))
    .addHelpText(
      "after",
      examples(
        'eval "$(mistermorph completions bash)"    # in ~/.bashrc',
        'eval "$(mistermorph completions zsh)"     # in ~/.zshrc, after compinit',
        "mistermorph completions fish | source     # in ~/.config/fish/config.fish",
      ),
    )
    .action(async (shell) => (await import("./completions.ts")).printScript(shell));

  program.command("__complete", { hidden: true }).argument("[words...]")
    .action(async (words) => (await import("./completions.ts")).printCandidates(program, words));
}
