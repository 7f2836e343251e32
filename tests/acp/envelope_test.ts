import assert from "node:assert/strict";
import { CONFINED } from "../../lib/task/briefing.ts";
import { cliTest, scriptedAgent } from "../support/cli.ts";
import { setScript, SPAWN, spawnScript, toolCall } from "../support/wire.ts";

const stop = (stopReason) => ({ reply: { stopReason } });

cliTest("a finished task gives the whole envelope", async (world) => {
  const { code, json, stderr } = await spawnScript(world, [
    { say: "\nLet me look.\n" },
    toolCall({ status: "completed" }),
    { say: "The answer " },
    { update: { sessionUpdate: "agent_thought_chunk", content: { type: "text", text: "private" } } },
    { update: { sessionUpdate: "usage_update", used: 50, size: 1000, cost: { amount: 0.25, currency: "USD" } } },
    { say: "is 日本語." },
    { reply: { stopReason: "end_turn", usage: { inputTokens: 7, outputTokens: 3, totalTokens: 10 } } },
  ]);
  const { task_id, duration_ms, sandbox, ...rest } = json;
  assert.deepEqual([code, stderr], [0, ""]);
  assert.match(task_id, /^sub_[0-9a-f-]{36}$/);
  assert.ok(Number.isInteger(duration_ms) && sandbox);
  assert.deepEqual(rest, {
    status: "done",
    summary: "Let me look.",
    output_kind: "text",
    output_schema: "",
    output: "\nLet me look.\nThe answer is 日本語.",
    error: "",
    final_message: "The answer is 日本語.",
    error_code: "",
    stop_reason: "end_turn",
    usage: {
      context_used: 50,
      context_size: 1000,
      cost: { amount: 0.25, currency: "USD" },
      input_tokens: 7,
      output_tokens: 3,
      total_tokens: 10,
    },
    denied: [],
  });
});

const FAILED_MODEL = {
  sessionUpdate: "session_info_update",
  _meta: { codex: { threadStatus: { type: "systemError" } } },
};

cliTest("each bad ending has its code, exits 1 and keeps the partial text", async (world) => {
  const endings = [
    [stop("refusal"), "refused", /acp stop reason: refusal/],
    [stop("max_tokens"), "truncated", /max_tokens/],
    [stop("max_turn_requests"), "truncated", /max_turn_requests/],
    [stop("max_turns"), "truncated", /max_turns/],
    [stop("cancelled"), "cancelled", /cancelled/],
    [stop("constructor"), "agent_error", /constructor/],
    [{ reply: null }, "protocol_error", /no stopReason/],
    [{ fail: { code: -32603, message: "Overloaded", data: { retry: 5 } } }, "agent_error", /-32603: Overloaded.*retry/],
    [{ update: FAILED_MODEL }, "agent_error", /model failed/],
    [{ exit: 0 }, "agent_crashed", /exited with status 0/],
    [{ signal: "SIGKILL" }, "agent_crashed", /SIGKILL/],
  ];
  for (const [ending, errorCode, message] of endings) {
    const { code, json } = await spawnScript(world, [{ say: "So far" }, ending]);
    assert.deepEqual([code, json.status, json.error_code, json.output], [1, "failed", errorCode, "So far"]);
    assert.match(json.error, message);
  }
});

cliTest("a crash reports the status and the end of stderr, though a grandchild holds the pipes", async (world) => {
  const { json } = await spawnScript(world, [
    { flood: "stderr", megabytes: 20 },
    { log: "\nout of cheese\n" },
    { sh: "sleep 600 >/proc/$PPID/fd/1 2>/dev/null </dev/null &" },
    { exit: 3 },
  ]);
  assert.equal(json.error_code, "agent_crashed");
  assert.match(json.error, /status 3[^]*out of cheese$/);
  assert.ok(json.error.length < 5000);
});

cliTest("a turn is empty unless it has text or a completed tool call", async (world) => {
  for (
    const [steps, errorCode] of [
      [[], "empty_result"],
      [[{ say: " \n" }, toolCall({ status: "failed" })], "empty_result"],
      [[toolCall({}), { update: { sessionUpdate: "tool_call_update", toolCallId: "t1", status: "completed" } }], ""],
    ]
  ) {
    const { code, json } = await spawnScript(world, steps);
    assert.deepEqual([code, json.error_code], [errorCode ? 1 : 0, errorCode]);
  }
});

cliTest("a handshake that goes wrong is an envelope too", async (world) => {
  for (
    const [script, errorCode, message] of [
      [{ initialize: [[{ reply: { protocolVersion: 99 } }]] }, "protocol_error", /version 99/],
      [{ "session/new": [[{ reply: {} }]] }, "protocol_error", /no sessionId/],
      [{ initialize: [[{ log: "bad flag" }, { exit: 2 }]] }, "agent_crashed", /status 2[^]*bad flag/],
    ]
  ) {
    const { code, json } = await spawnScript(world, script);
    assert.deepEqual([code, json.error_code], [1, errorCode]);
    assert.match(json.error, message);
  }
  const { code, json } = await spawnScript(world, [], { profile: { command: "no-such-agent" } });
  assert.deepEqual([code, json.error_code], [1, "start_failed"]);
  assert.match(json.error, /no-such-agent.*not found/);
});

cliTest("a bad request exits 2, says why, and with --json still gives an envelope", async (world) => {
  const { code, json, stderr } = await world.run(["acp", "spawn", "--agent", "cluade", "--json", "Hi"]);
  assert.deepEqual([code, json.status, json.error_code], [2, "failed", "invalid_request"]);
  assert.equal(stderr, 'error: Unknown agent "cluade": did you mean "claude"?\n');
  const empty = await world.run(["acp", "spawn", "--agent", "claude", "-"], { stdin: " \n" });
  assert.deepEqual([empty.code, empty.stdout], [2, ""]);
  assert.match(empty.stderr, /task is empty/);
});

cliTest("the wire is read leniently", async (world) => {
  const chunk = (content, sessionId = "s1") =>
    JSON.stringify({
      jsonrpc: "2.0",
      method: "session/update",
      params: { sessionId, update: { sessionUpdate: "agent_message_chunk", content } },
    });
  const { json, stderr } = await spawnScript(world, [
    { raw: 'Starting up...\n\n42\n{"level":"info","id":2}\n{broken\n[1]\n' },
    {
      raw:
        '{"jsonrpc":"2.0","id":null,"result":{}}\n{"jsonrpc":"2.0","method":"_x/y"}\n{"jsonrpc":"2.0","method":"session/update"}\n',
    },
    { update: { sessionUpdate: "from_the_future" } },
    { raw: `\ufeff${chunk([{ type: "text", text: "a" }, { type: "image" }, { type: "text", text: "b" }])}\r\n` },
    { raw: `${chunk({ type: "text", text: "not ours" }, "other")}\n` },
    stop("end_turn"),
    { say: "c" },
    { raw: chunk({ type: "text", text: "d" }) },
  ]);
  assert.deepEqual([json.status, json.output, stderr], ["done", "abcd", ""]);
});

cliTest("a new message id starts the final message, and notices stay out of the answer", async (world) => {
  const say = (messageId, text) => ({
    update: { sessionUpdate: "agent_message_chunk", messageId, content: { type: "text", text } },
  });
  const notice = { update: { sessionUpdate: "notice", severity: "warning", title: "Slow network" } };
  const { json, stderr } = await spawnScript(world, [
    say("1", "First."),
    notice,
    say("2", "Sec"),
    say("2", "ond."),
    toolCall({}),
    { say: "\n" },
  ]);
  assert.deepEqual([json.output, json.final_message, stderr], ["First.Second.\n", "Second.", "note: Slow network\n"]);
});

cliTest("floods are cut off at the stated limits", async (world) => {
  const logs = await spawnScript(world, [{ flood: "stdout", megabytes: 40 }, { say: "fine" }]);
  assert.deepEqual([logs.json.status, logs.json.output], ["done", "fine"]);
  const line = await spawnScript(world, [{ say: "kept" }, { flood: "stdout", newlines: false }]);
  assert.deepEqual([line.json.error_code, line.json.output], ["protocol_error", "kept"]);
  assert.match(line.json.error, /32 MiB/);
  const { json } = await spawnScript(world, [{ flood: "text", megabytes: 17 }]);
  assert.deepEqual([json.error_code, json.output.length], ["truncated", 16 * 1024 * 1024]);
});

cliTest("without --json, stdout holds the answer alone, whole through a pipe", async (world) => {
  world.config({ acp: { agents: [scriptedAgent("stream", "30000")] } });
  const long = await world.run([...SPAWN, "Go"]);
  assert.deepEqual([long.code, long.stdout === `${"a token. ".repeat(30000)}\n`, long.stderr], [0, true, ""]);
  setScript(world, [{ say: "Partly" }, stop("max_tokens")]);
  const { code, stdout, stderr } = await world.run([...SPAWN, "Go"]);
  assert.deepEqual([code, stdout, stderr], [1, "Partly\n", "error: acp stop reason: max_tokens [truncated]\n"]);
});

cliTest("- reads the task from stdin, as an editor saved it", async (world) => {
  const { sent } = await spawnScript(world, [{ say: "ok" }], { task: "-", stdin: "\ufeff要約して $HOME `id`" });
  assert.deepEqual(sent("session/prompt"), [{
    sessionId: "s1",
    prompt: [{ type: "text", text: `${CONFINED}\n\n` }, { type: "text", text: "要約して $HOME `id`" }],
  }]);
});

cliTest("--events writes the run as JSON Lines", async (world) => {
  const { json } = await spawnScript(world, [{ raw: "a log\n" }, toolCall({}), { say: "Hi" }], {
    flags: ["--events", "../events.jsonl"],
  });
  const events = world.read("../events.jsonl").trimEnd().split("\n").map((line) => JSON.parse(line));
  assert.deepEqual(events.map(({ type }) => type), ["start", "prompt", "log", "tool_call", "text", "usage", "end"]);
  assert.deepEqual([events[0].version, events.at(-1).envelope], [1, json]);
  const refused = await spawnScript(world, [], { flags: ["--events", "missing/events.jsonl"] });
  assert.deepEqual([refused.code, refused.methods], [2, []]);
});

cliTest("an object where a word belongs is passed over", async (world) => {
  const odd = { toString: 1 };
  const { json } = await spawnScript(world, {
    "session/new": [[{ reply: { sessionId: "s1", configOptions: [{ id: odd, options: [{ value: odd }] }] } }]],
    "session/prompt": [[
      { update: { sessionUpdate: "notice", title: odd } },
      { update: { sessionUpdate: "tool_call", toolCallId: "t", rawInput: { command: [odd] } } },
      { call: "session/request_permission", params: { toolCall: { toolCallId: "t" }, options: [{ kind: odd }] } },
      { say: "Whole" },
    ]],
  });
  assert.deepEqual([json.error, json.output], ["", "Whole"]);
});
