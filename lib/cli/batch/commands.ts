import process from "node:process";
import { batchSchema } from "../../batch/schema.ts";
import { type Command, configOf, examples } from "../command.ts";
import { withFlags } from "../flags.ts";

export function addBatchCommand(acp: Command): void {
  withFlags(acp.command("batch"), batchSchema)
    .description("run many tasks at once; the flags of `acp spawn` are their defaults")
    .argument("<file>", "tasks in JSON Lines or YAML, each {id, agent, task}; - reads them from stdin")
    .option("--dry-run", "check the file, list each task's rights, and start nothing")
    .addHelpText(
      "after",
      examples(
        "mistermorph acp batch tasks.jsonl --jobs 8 --out results.jsonl",
        "mistermorph acp batch tasks.yaml --worktree --agents claude,codex --out results.jsonl",
      ),
    )
    .action(async (file, flags, command) => {
      process.exitCode = await (await import("./batch.ts")).batch(file, flags, await configOf(command));
    });
}
