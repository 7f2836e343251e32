// `acp spawn` beside `acpx exec`. Both drive the same scripted agent on the same runtime; ours is in the sandbox.
import assert from "node:assert/strict";
import type { Stage, Target, Workload } from "./harness/workload.ts";

const TASK = "Do the task";

/** The scripted agent's arguments, and what it then says. */
type Job = (stage: Stage) => { args: string[]; answer: string };

const hello: Job = () => ({ args: ["hello"], answer: "hello" });
const chunks = (count: number): Job => () => ({ args: ["stream", `${count}`], answer: "a token. ".repeat(count) });
const terminals = (count: number): Job => () => ({ args: ["terminals", `${count}`], answer: `ok ${count}` });
const reads = (count: number): Job => (stage) => ({
  args: ["reads", `${count}`, stage.write("notes.txt", "A line of an ordinary source file.\n".repeat(100))],
  answer: `ok ${count}`,
});

/** With no target there is no peer: the row shows how our own cost grows. */
function delegation(name: string, job: Job, target?: Target): Workload {
  return {
    name,
    target,
    setUp(stage) {
      const { args, answer } = job(stage);
      const acpxArgs = stage.scriptAgent(...args);
      const checkAnswer = (text: string): void =>
        assert.ok(text.trim() === answer.trim(), `${text.length} characters, starting: ${text.slice(0, 200)}`);
      return {
        ours: {
          args: ["acp", "spawn", "--agent", "scripted", "--json", TASK],
          check(stdout) {
            const envelope = JSON.parse(stdout);
            checkAnswer(envelope.output);
            assert.notEqual(envelope.sandbox, "off", "the sandbox was off");
          },
        },
        peer: target && {
          command: "acpx",
          args: [...acpxArgs, TASK],
          check: checkAnswer,
        },
      };
    },
  };
}

export default [
  delegation("One task", hello, { binary: 5, peakMb: 60 }),
  delegation("100,000 chunks", chunks(100_000), { binary: 12 }),
  delegation("1,000,000 chunks", chunks(1_000_000)),
  delegation("2,000 file reads", reads(2000), { binary: 10 }),
  delegation("20,000 file reads", reads(20_000)),
  delegation("20 terminals", terminals(20), { binary: 12 }),
  delegation("200 terminals", terminals(200)),
];
