import assert from "node:assert/strict";
import { parseTaskLine } from "../../lib/batch/task_line.ts";
import { configSchema } from "../../lib/config/schema.ts";
import { contextOf } from "../../lib/task/context.ts";
import { parseFields } from "../../lib/task/fields.ts";
import { spelledWith } from "../../lib/task/keys.ts";
import { plan } from "../../lib/task/plan/plan.ts";
import { TASK_KEYS, taskSchema } from "../../lib/task/schema.ts";
import { cliTest } from "../support/cli.ts";

cliTest("each key is a flag, a key in a task file and a field, and all three read it alike", async (world) => {
  const { stdout } = await world.run(["acp", "spawn", "--help"]);
  for (
    const { name, value, choices, isDuration } of TASK_KEYS.filter((key) => !key.isFieldOnly && key.name !== "task")
  ) {
    assert.match(stdout, new RegExp(` --${spelledWith("-", name)} `));
    const sample = value ? choices?.[0] ?? (isDuration ? "1m" : "word") : true;
    const { id: _, ...line } = parseTaskLine({ id: "a", task: "Go", [spelledWith("_", name)]: sample });
    assert.deepEqual(line, parseFields(taskSchema, { task: "Go", [name]: sample }));
    assert.ok(name in line);
  }
}, { runtimes: ["binary"] });

Deno.test("a plan is plain data", async () => {
  const config = { ...configSchema.parse({ file_state_dir: "/nowhere" }), file: "/nowhere/config.yaml" };
  const task = { agent: "claude", task: "Go", cwd: import.meta.dirname, outputSchema: '{"type":"object"}' };
  const planned = await plan(task, await contextOf(config));
  assert.deepEqual(structuredClone(planned), planned);
  assert.deepEqual(planned.writeRoots, [import.meta.dirname]);
});
