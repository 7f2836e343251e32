import * as fc from "fast-check";
import assert from "node:assert/strict";
import { join } from "node:path";
import { cliTest, scriptedAgent } from "../support/cli.ts";
import { damaged, fuzz, mutated } from "./support.ts";

const text = { type: "text", text: "Some text" };
const update = (fields) => ({ jsonrpc: "2.0", method: "session/update", params: { sessionId: "s1", update: fields } });
const request = (method, params) => ({ jsonrpc: "2.0", id: 900, method, params: { sessionId: "s1", ...params } });

function messagesFor(path) {
  const toolCall = { toolCallId: "t", title: "Edit", kind: "edit", status: "completed", locations: [{ path }] };
  return [
    update({ sessionUpdate: "agent_message_chunk", messageId: "m", content: [text] }),
    update({
      sessionUpdate: "tool_call",
      ...toolCall,
      rawInput: { path },
      content: [{ type: "content", content: text }],
    }),
    update({ sessionUpdate: "plan", entries: [{ content: "Step", status: "pending" }] }),
    update({ sessionUpdate: "usage_update", used: 1, size: 2, cost: { amount: 1, currency: "USD" } }),
    update({ sessionUpdate: "notice", title: "Title", description: "More" }),
    request("session/request_permission", { toolCall, options: [{ optionId: "a", name: "A", kind: "allow_once" }] }),
    request("fs/read_text_file", { path, line: 1, limit: 1 }),
    request("fs/write_text_file", { path, content: "x" }),
    request("terminal/create", { command: "true", args: [], env: [{ name: "A", value: "b" }], outputByteLimit: 9 }),
    request("terminal/output", { terminalId: "x" }),
    request("cursor/create_plan", { name: "Plan", todos: [{ content: "Step" }] }),
  ];
}

const REPLIES = {
  initialize: { protocolVersion: 1, agentInfo: { name: "a", version: "1" }, agentCapabilities: { loadSession: true } },
  "session/new": { sessionId: "s1", configOptions: [{ id: "model", currentValue: "a", options: [{ value: "b" }] }] },
  "session/prompt": { stopReason: "end_turn", usage: { inputTokens: 1 } },
};

cliTest("whatever an agent sends, there is one envelope and no fault of ours", async (world) => {
  const messages = messagesFor(join(world.project, "file"));
  const line = fc.oneof(
    ...messages.map((message) => damaged(message).map((value) => JSON.stringify(value))),
    mutated(messages.map((message) => JSON.stringify(message)), [...'{}[]",:\\\n\r\0']),
  );
  const script = join(world.outside, "wire.json");
  world.config({ acp: { agents: [{ ...scriptedAgent("wire", script), read_roots: [".", world.outside] }] } });
  const flags = ["--json", "--model", "b", "--timeout", "20s", "--observe-profile", "long_shell", "--events", "events"];
  await fuzz(fc.tuple(fc.array(line, { maxLength: 30 }), ...Object.values(REPLIES).map(damaged)), async (input) => {
    const [lines, ...results] = input;
    const steps = Object.keys(REPLIES).map((method, index) => [method, [[
      ...method === "session/prompt" ? [{ raw: `${lines.join("\n")}\n` }, { sleep: 20 }] : [],
      { reply: results[index] },
    ]]]);
    world.write(script, JSON.stringify(Object.fromEntries(steps)));
    const { code, json, stderr } = await world.run(["acp", "spawn", "--agent", "scripted", ...flags, "Go"]);
    assert.ok(!["internal_error", "timeout"].includes(json.error_code), json.error);
    assert.equal(code === 0, json.status === "done");
    assert.doesNotMatch(stderr, /\n\s+at |[^\P{Cc}\n\t]/u);
  });
}, { runtimes: ["binary"] });
