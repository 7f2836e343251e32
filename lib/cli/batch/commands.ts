import process from "node:process";
import type { Shard } from "../../batch/task.ts";
import { taskCommand } from "../acp/flags.ts";
import { type Command, configOf, countFlag, examples, InvalidArgumentError, Option } from "../command.ts";

const DEFAULT_JOBS = 4;
const MAX_JOBS = 256;

/** Its type is inferred from the flags. */
function batchCommand() {
  const agents = new Option("--agents <names>", "run each task on each of these, in copies, and compare them");
  return taskCommand("batch").description("run many tasks at once; the flags of `acp spawn` are their defaults")
    .argument("<file>", "tasks in JSON Lines or YAML, each {id, agent, task}; - reads them from stdin")
    .option("-o, --out <file>", "where each result is appended, as one line of JSON")
    .option("-j, --jobs <count>", "how many tasks run at once", jobsFlag, DEFAULT_JOBS)
    .option("--resume", "keep the done results in --out, and run the other tasks")
    .option("--retries <count>", "how many more times a failed task is tried", countFlag, 0)
    .option("--fail-fast", "cancel the rest when a task fails")
    .addOption(agents.argParser(agentsFlag).conflicts("agent"))
    .option("--shard <I/N>", "run only share I of N, from 1/N to N/N", shardFlag)
    .option("--trust-file", "let the tasks add to the rights that the config and the flags give")
    .option("--dry-run", "check the file, list each task's rights, and start nothing");
}

export type BatchFlags = ReturnType<ReturnType<typeof batchCommand>["opts"]>;

export function addBatchCommand(acp: Command): void {
  const batch = batchCommand().copyInheritedSettings(acp)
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
  acp.addCommand(batch);
}

function jobsFlag(value: string): number {
  const jobs = countFlag(value);
  if (jobs < 1 || jobs > MAX_JOBS) throw new InvalidArgumentError(`expected 1 to ${MAX_JOBS}`);
  return jobs;
}

function agentsFlag(value: string, earlier: string[] | undefined): string[] {
  const names = [...earlier ?? [], ...value.split(",").map((name) => name.trim()).filter(Boolean)];
  if (names.length === 0 || new Set(names.map((name) => name.toLowerCase())).size < names.length) {
    throw new InvalidArgumentError("expected different names, such as claude,codex");
  }
  return names;
}

function shardFlag(value: string): Shard {
  const [index = 0, count = 0] = /^(\d{1,9})\/(\d{1,9})$/.exec(value)?.slice(1).map(Number) ?? [];
  if (index < 1 || index > count) throw new InvalidArgumentError("expected I/N with I from 1 to N, such as 1/4");
  return { index, count };
}
