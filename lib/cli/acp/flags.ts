import { OBSERVE_PROFILES, PERMISSION_MODES, SANDBOX_CHOICES } from "../../config/choices.ts";
import { Command, durationFlag, Option, repeatable } from "../command.ts";

const AGENT_FLAG = ["-a, --agent <name>", "a profile from the config, or a preset (see `acp agents`)"] as const;

// The types of these commands are inferred from their flags.

/** A command with the flags that choose an agent and set its rights. */
export function agentCommand(name: string) {
  return withRights(new Command(name).requiredOption(...AGENT_FLAG));
}

export function spawnCommand() {
  return withTask(agentCommand("spawn"));
}

/** A command with the flags of `acp spawn`, none of them required. They are also the keys of a task in a batch. */
export function taskCommand(name: string) {
  return withTask(withRights(new Command(name).option(...AGENT_FLAG)));
}

function withTask<Flags extends Record<string, unknown>>(command: Command<[], Flags>) {
  return command
    .option("--output-schema <schema>", "demand JSON: a JSON Schema (file or inline), or a bare label")
    .option("--worktree", "work in a private copy of the checkout, and return the changes as a patch")
    .option("--json", "print the result as JSON");
}

function withRights<Flags extends Record<string, unknown>>(command: Command<[], Flags>) {
  return command
    .option("--cwd <folder>", "where the agent works (default: the profile's cwd, else here)")
    .option("--session <name>", "save the conversation under this name, or continue it")
    .option("--model <id>", "the agent's model")
    .option("--option <key=value>", "a session option, such as mode=plan (repeatable)", repeatable)
    .option("--read-only", "let the agent write nothing in your folders")
    .option("--read-root <path>", "one more place that the agent may read (repeatable)", repeatable)
    .option("--write-root <path>", "where the agent may write, in place of its cwd (repeatable)", repeatable)
    .addOption(new Option("--sandbox <backend>", "what confines the agent").choices(SANDBOX_CHOICES))
    .addOption(new Option("--permissions <mode>", "how its requests are answered").choices(PERMISSION_MODES))
    .option("--skill <name>", "a skill that the agent must read first (repeatable)", repeatable)
    .option("--skills-dir <folder>", "one more folder of skills (repeatable)", repeatable)
    .option("--auth-profile <id>", "an auth profile that the agent may use through url_fetch (repeatable)", repeatable)
    .option("--mcp-config <file>", "pass on the servers of an mcpServers JSON file (repeatable)", repeatable)
    .option("--timeout <duration>", "the deadline of a task, 0 for none (default: 10m)", durationFlag)
    .option("--idle-timeout <duration>", "fail when the agent is silent for this long", durationFlag)
    .addOption(new Option("--observe-profile <name>", "how much is shown while it runs").choices(OBSERVE_PROFILES))
    .option("--events <file>", "write every event to this file as JSON Lines");
}

export type AgentFlags = ReturnType<ReturnType<typeof agentCommand>["opts"]>;

type Parsed = ReturnType<ReturnType<typeof taskCommand>["opts"]>;
/** A task in a file can also say `false`. */
export type TaskFlags = { [Key in keyof Parsed]?: NonNullable<Parsed[Key]> extends true ? boolean : Parsed[Key] };
