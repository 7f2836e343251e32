import assert from "node:assert/strict";
import { CONFINED } from "../../lib/task/briefing.ts";
import { cliTest } from "../support/cli.ts";
import { setScript, spawnScript, toolCall, wireOf } from "../support/wire.ts";

const ONCE = { runtimes: ["binary"] };
const blocksOf = (sent) => sent("session/prompt").map(({ prompt }) => prompt.map(({ text }) => text));

cliTest("the task is the last block, word for word, unless it would be taken for a command", async (world) => {
  const off = ["--sandbox", "off"];
  for (
    const [task, options, expected] of [
      ["Fix /status", {}, [`${CONFINED}\n\n`, "Fix /status"]],
      ["/status page is down", {}, [`${CONFINED}\n\n`, "Task: /status page is down"]],
      ["\n /status", { flags: off }, ["Task: \n /status"]],
      ["$about", { flags: off }, ["$about"]],
      ["$about", { flags: off, profile: { preset: "gemini" } }, ["Task: $about"]],
    ]
  ) {
    const { sent } = await spawnScript(world, [{ say: "ok" }], { task, ...options });
    assert.deepEqual(blocksOf(sent), [expected]);
  }
  const { sent } = await spawnScript(world, [{ say: "1" }], { flags: ["--output-schema", "count"] });
  assert.match(blocksOf(sent)[0][0], /one JSON value/);
  assert.equal(blocksOf(sent)[0][1], "Do it");
}, ONCE);

cliTest("in a chat, a command that the agent advertises goes alone", async (world) => {
  const update = { sessionUpdate: "available_commands_update", availableCommands: [{ name: "compact" }] };
  setScript(world, {
    "session/new": [[{ reply: { sessionId: "s1" } }, { sleep: 100 }, { update }]],
    "session/prompt": [[], [{ say: "ok" }]],
  });
  const { code, stderr } = await world.run(["acp", "chat", "--agent", "scripted"], {
    stdin: "/compact now\n/status page is down\nMore\n",
  });
  assert.equal(code, 0, stderr);
  assert.deepEqual(blocksOf(wireOf(world).sent), [
    ["/compact now"],
    [`${CONFINED}\n\n`, "Task: /status page is down"],
    ["More"],
  ]);
}, ONCE);

cliTest("a try that the agent takes back is in neither output nor final_message", async (world) => {
  const marked = (kind, text, _meta) => ({ update: { sessionUpdate: kind, content: { type: "text", text }, _meta } });
  const again = marked("agent_message_chunk", "Whole", { retry: true, reset: true });
  const retrying = marked("agent_thought_chunk", "Retrying", { retry: true });
  const before = [{ say: "Looking. " }, toolCall({ status: "completed" })];
  for (
    const [steps, expected] of [
      [[{ say: "Bro" }, again, { say: "." }], ["Whole.", "Whole."]],
      [[...before, { say: "Broken ".repeat(5000) }, retrying, again], ["Looking. Whole", "Whole"]],
      [[...before, { say: "Bro" }, retrying], ["Looking. ", "Looking. "]],
    ]
  ) {
    const { json } = await spawnScript(world, steps);
    assert.deepEqual([json.output, json.final_message], expected);
  }
}, ONCE);

cliTest("an answer that does not fit stays in output until another comes", async (world) => {
  const { json } = await spawnScript(world, { "session/prompt": [[{ say: "No." }], [{ exit: 1 }]] }, {
    flags: ["--output-schema", "count"],
  });
  assert.deepEqual([json.error_code, json.output], ["agent_crashed", "No."]);
}, ONCE);

cliTest("a limit, a refused key and an empty quota each have their code", async (world) => {
  const internal = (message, data) => ({ code: -32603, message, data });
  const initialize = [[{ reply: { protocolVersion: 1, authMethods: [{ id: "cursor_login" }] } }]];
  for (
    const [fail, expected] of [
      [{ code: -32003, message: "Empty" }, "quota_exceeded"],
      [{ code: 429, message: "Slow down" }, "quota_exceeded"],
      [internal("Failed", { errorKind: "rate_limit" }), "quota_exceeded"],
      [internal("Your credit balance is too low"), "quota_exceeded"],
      [{ code: 401, message: "No" }, "auth_required"],
      [{ code: 400, message: "API key not valid" }, "auth_required"],
      [internal("Failed", { errorKind: "authentication_failed" }), "auth_required"],
      [internal("Incorrect API key provided", { errorName: "APIError" }), "auth_required"],
      [internal("Failed", { errorKind: "max_output_tokens" }), "truncated"],
      [internal("Reached maximum number of turns (1)"), "truncated"],
      [internal("Disk quota exceeded"), "agent_error"],
      [internal("Overloaded", { errorKind: "overloaded" }), "agent_error"],
    ]
  ) {
    const { json, sent } = await spawnScript(world, { initialize, "session/prompt": [[{ fail }]] });
    assert.deepEqual([json.error_code, sent("session/prompt").length], [expected, 1], fail.message);
  }
}, ONCE);

cliTest("in plan mode the agent may look, and may neither change anything nor leave the mode", async (world) => {
  const options = [{ optionId: "y", kind: "allow_once" }, { optionId: "n", kind: "reject_once" }];
  const steps = ["read", "fetch", "edit", "execute", "switch_mode"].map((kind) => ({
    call: "session/request_permission",
    params: { toolCall: { toolCallId: kind, kind, locations: [{ path: `${world.project}/file` }] }, options },
  }));
  for (const [mode, expected] of [["plan", "yynnn"], ["build", "yyyyy"]]) {
    const { replies } = await spawnScript(world, steps, { flags: ["--option", `mode=${mode}`] });
    assert.equal(replies.map(({ outcome }) => outcome.optionId).join(""), expected);
  }
}, ONCE);
