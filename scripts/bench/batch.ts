// `acp batch` beside `xargs -P` over `acpx exec`, with the same scripted agent and as many at once. Ours is in the sandbox.
import assert from "node:assert/strict";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Target, Workload } from "./harness/workload.ts";

const JOBS = "4";

/** With no target there is no peer: the row shows how our own cost grows. */
function batch(count: number, target?: Target): Workload {
  return {
    name: `${count.toLocaleString("en-US")} tasks, ${JOBS} at once`,
    target,
    setUp(stage) {
      const acpx = ["acpx", ...stage.scriptAgent("hello")];
      const ids = Array.from({ length: count }, (_, index) => `task-${index}`);
      const out = join(stage.root, "results.jsonl");
      stage.write("tasks.jsonl", ids.map((id) => JSON.stringify({ id, agent: "scripted", task: id })).join("\n"));
      stage.write("tasks.txt", ids.join("\n"));
      return {
        ours: {
          args: ["acp", "batch", "tasks.jsonl", "--jobs", JOBS, "--out", out],
          reset: () => rmSync(out, { force: true }),
          check() {
            const results = readFileSync(out, "utf8").trimEnd().split("\n").map((line) => JSON.parse(line));
            const right = results.filter(({ output, sandbox }) => output === "hello" && sandbox !== "off");
            assert.deepEqual(right.map(({ id }) => id).sort(), ids.toSorted());
          },
        },
        peer: target && {
          command: "xargs",
          args: ["-a", "tasks.txt", "-n", "1", "-P", JOBS, ...acpx],
          check: (stdout) => assert.equal(stdout.match(/hello/g)?.length, count),
        },
      };
    },
  };
}

export default [batch(100, { binary: 14 }), batch(1000)];
