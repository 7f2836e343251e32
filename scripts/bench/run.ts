// The parent loop against a scripted model on loopback, so that all the time is ours.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { KIB } from "../../lib/base/text.ts";
import { startFakeModel } from "../../tests/support/fake_model.ts";
import type { Commands, Stage, Workload } from "./harness/workload.ts";

const LINE = "A line of an ordinary source file, with a <tag> and a \\ in it.\n";
const TOKEN = "a token. ";

function runAt(endpoint: string, stage: Stage, check: (result: Record<string, unknown>) => void): Commands {
  const llm = { provider: "openai_custom", endpoint, model: "scripted", api_key: "${MODEL_KEY}" };
  stage.config({ llm, max_steps: 1000, tool_repeat_limit: 0 });
  const env = { MODEL_KEY: "sk-bench-Jx4Tq8Wm2Zr6Bv1Nc9Kd3Hs7" };
  return { ours: { args: ["run", "--json", "Do the task"], env, check: (stdout) => check(JSON.parse(stdout)) } };
}

/** Every step but the answer reads the file, runs a command on it, or writes another, in turn. */
function stepping(name: string, steps: number, fileBytes: number): Workload {
  return {
    name,
    async setUp(stage) {
      const text = LINE.repeat(fileBytes / LINE.length);
      stage.write("notes.txt", text);
      const calls = [
        { tool: "read_file", args: { path: "notes.txt" } },
        { tool: "bash", args: { cmd: "cat notes.txt" } },
        { tool: "write_file", args: { path: "copy.txt", content: text } },
      ];
      const model = await startFakeModel(({ turn }) => {
        // Only the latest request is checked, and all of them would not fit in memory.
        model.requests.length = 0;
        model.conversations.splice(0, model.conversations.length - 1);
        return turn < steps - 1 ? calls[turn % calls.length]! : { say: "Done" };
      });
      stage.defer(() => model.close());
      return runAt(model.url, stage, (result) => {
        assert.deepEqual([result.output, result.steps], ["Done", steps]);
        assert.doesNotMatch(String(result.sandbox), /^(off)?$/, "the sandbox was off");
        const [read, ran, written] = model.conversations.at(-1)!.results;
        assert.ok(read === text && JSON.parse(ran!).stdout === text && JSON.parse(written!).bytes === text.length);
      });
    },
  };
}

function streaming(name: string, chunks: number): Workload {
  const event = (content: string, finish_reason?: string): string =>
    `data: ${JSON.stringify({ choices: [{ index: 0, delta: { content }, finish_reason }] })}\n\n`;
  return {
    name,
    async setUp(stage) {
      const reply = `${event(TOKEN).repeat(chunks)}${event("", "stop")}data: [DONE]\n\n`;
      const server = createServer((request, response) => {
        request.resume();
        response.writeHead(200, { "content-type": "text/event-stream" }).end(reply);
      });
      await once(server.listen(0, "127.0.0.1"), "listening");
      stage.defer(() => server.close());
      const endpoint = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
      return runAt(endpoint, stage, ({ output }) => assert.ok(output === TOKEN.repeat(chunks)));
    },
  };
}

export default [
  stepping("Run 10 steps on 2 KiB", 10, 2 * KIB),
  stepping("Run 10 steps on 200 KiB", 10, 200 * KIB),
  stepping("Run 100 steps on 2 KiB", 100, 2 * KIB),
  streaming("Run a reply of 10,000 chunks", 10_000),
  streaming("Run a reply of 100,000 chunks", 100_000),
];
