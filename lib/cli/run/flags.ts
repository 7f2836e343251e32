import { SANDBOX_CHOICES } from "../../config/choices.ts";
import { Command, countFlag, durationFlag, Option, repeatable } from "../command.ts";

/** The Go program's flags that change nothing here. It takes its logging flags anywhere on the line. */
const LOG_VALUES = "level format redact-key max-json-bytes max-thought-chars max-string-value-chars " +
  "max-skill-content-chars";
const LOG_SWITCHES = "add-source include-thoughts include-tool-params include-skill-contents";

const hidden = <Usage extends string>(usage: Usage): Option<Usage> => new Option(usage).hideHelp();

/** A command with the flags that set a parent's rights. Its type is inferred from the flags. */
export function parentCommand(name: string) {
  return new Command(name)
    .option("--workspace <folder>", "where the tools and agents work (default: workspace_dir, else here)")
    .option("--no-workspace", "give the tools no folder")
    .option("--read-only", "let no tool or agent write in your folders")
    .addOption(new Option("--sandbox <backend>", "what confines commands and agents").choices(SANDBOX_CHOICES))
    .option("--skill <name>", "a skill to load and read first (repeatable)", repeatable)
    .option("--skills-dir <folder>", "one more folder of skills (repeatable)", repeatable)
    .option("--skills-enabled", "load skills, whatever skills.enabled says; --skills-enabled=false loads none")
    .addOption(hidden("--skills-enabled=true" as string).implies({ skillsEnabled: true }) as Option<"--skills-enabled">)
    .addOption(
      hidden("--skills-enabled=false" as string).implies({ skillsEnabled: false }) as Option<"--skills-enabled">,
    )
    .option("--auth-profile <id>", "an auth profile that url_fetch may use (repeatable)", repeatable)
    .option("--events <file>", "write every event to this file as JSON Lines");
}

export function runCommand() {
  return parentCommand("run").description("run the parent agent: a model with skills and tools")
    .argument("[task]", "what to do (default: --task, else stdin)")
    .option("--task <task>", "what to do")
    .option("--provider <name>", "openai, anthropic, gemini, ollama, … (default: by the API key variable that is set)")
    .option("--model <id>", "the model")
    .option("--endpoint <url>", "the provider's base URL")
    .option("--api-key <key>", "the provider's key; other programs can see a flag, so prefer a variable")
    .option("--profile <name>", "one of llm.profiles")
    .option("--llm-request-timeout <duration>", "the longest silence of the model (default: 90s)", durationFlag)
    .option("--timeout <duration>", "the deadline of the run, 0 for none (default: 10m)", durationFlag)
    .option("--max-steps <count>", "the most replies to ask of the model (default: 15)", countFlag)
    .option("--max-token-budget <count>", "the most tokens to spend, 0 for no limit (default: 0)", countFlag)
    .option("--tool-repeat-limit <count>", "warn the model past this many equal calls (default: 3)", countFlag)
    .option("--json", "print the result as JSON, as it is in a pipe")
    .addOption(hidden("--parse-retries <count>"))
    .addOption(hidden("--interactive")).addOption(hidden("--heartbeat"))
    .addOption(hidden("--inspect-prompt")).addOption(hidden("--inspect-request"));
}

export type ParentFlags = ReturnType<ReturnType<typeof parentCommand>["opts"]>;
export type RunFlags = ReturnType<ReturnType<typeof runCommand>["opts"]>;

export function addLogFlags(program: Command): void {
  for (const name of LOG_VALUES.split(" ")) program.addOption(hidden(`--log-${name} <value>`));
  for (const name of LOG_SWITCHES.split(" ")) {
    for (const value of ["", "=true", "=false"]) program.addOption(hidden(`--log-${name}${value}`));
  }
}
