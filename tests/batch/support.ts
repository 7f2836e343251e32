import { join } from "node:path";
import { BUN } from "../support/cli.ts";

export const BINARY_ONLY = { runtimes: ["binary"] };

/** A profile whose tasks are shell lines. */
export function shellAgent(name, ...firstLine) {
  return { name, command: BUN, args: [join(import.meta.dirname, "shell_agent.mjs"), ...firstLine] };
}

/** A shell line that waits for a file. */
export const waitFor = (file) => `until [ -e ${file} ]; do sleep 0.02; done`;

export const jsonLines = (values) => values.map((value) => `${JSON.stringify(value)}\n`).join("");

/** Writes the config and the task file, and gives the arguments that run it. `tasks` is `{ id: line or fields }`. */
export function setUpBatch(world, tasks, config = {}) {
  world.config({ acp: { agents: [shellAgent("sh"), shellAgent("twin", "echo twin >> twin.txt")] }, ...config });
  const fieldsOf = (task) => typeof task === "string" ? { task } : task;
  world.write(
    "tasks.jsonl",
    jsonLines(Object.entries(tasks).map(([id, task]) => ({ id, agent: "sh", ...fieldsOf(task) }))),
  );
  return ["acp", "batch", "tasks.jsonl", "--out", "results.jsonl"];
}

export function resultsIn(world, path = "results.jsonl") {
  return world.exists(path) ? world.read(path).split("\n").slice(0, -1).map((line) => JSON.parse(line)) : [];
}

/** `id:done` or `id:error_code` for each result, sorted. */
export function outcomesIn(world, path) {
  return resultsIn(world, path).map(({ id, status, error_code }) => `${id}:${error_code || status}`).sort();
}

export async function runBatch(world, tasks, flags = [], { config, ...options } = {}) {
  const { code, stdout, stderr } = await world.run([...setUpBatch(world, tasks, config), ...flags], options);
  return { code, stdout, stderr, results: Object.fromEntries(resultsIn(world).map((result) => [result.id, result])) };
}
