import process from "node:process";
import { type Command, configOf, examples } from "../command.ts";
import { parentCommand, runCommand } from "./flags.ts";

export function addRunCommands(program: Command): void {
  const run = runCommand().copyInheritedSettings(program)
    .addHelpText(
      "after",
      examples(
        'mistermorph run "Find the failing test and say why it fails"',
        'mistermorph run --provider ollama --model qwen3 --task "Summarize README.md" | jq -r .output',
      ),
    )
    .action(async (task, flags, command) => {
      process.exitCode = await (await import("./run.ts")).run(task, flags, () => configOf(command));
    });
  program.addCommand(run);

  program.command("tools").description("list the tools that the config enables").option("--json", "print JSON")
    .addHelpText("after", examples("mistermorph tools"))
    .action(async (flags, command) => (await import("./tools.ts")).listTools(await configOf(command), flags));

  const mcp = parentCommand("mcp").copyInheritedSettings(program)
    .description("serve acp_spawn, url_fetch and the skills to an MCP host over stdio")
    .addHelpText("after", examples("claude mcp add mistermorph -- mistermorph mcp"))
    .action(async (flags, command) => {
      process.exitCode = await (await import("./mcp.ts")).serveMcp(flags, await configOf(command));
    });
  program.addCommand(mcp);
}
