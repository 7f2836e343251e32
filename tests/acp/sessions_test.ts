import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { join } from "node:path";
import { cliTest, until } from "../support/cli.ts";
import { processesWith, reached, setScript, signpost, SPAWN, spawnScript, wireOf } from "../support/wire.ts";

const able = (agentCapabilities) => ({ initialize: [[{ reply: { protocolVersion: 1, agentCapabilities } }]] });
const RESUMING = { ...able({ loadSession: true, sessionCapabilities: { resume: {} } }), "session/resume": [[]] };
const NAMED = { flags: ["--session", "Review"] };
const sessions = (world, ...args) => world.run(["acp", "sessions", ...args]);
const recordFile = (world) => join(world.home, ".morph/acp_sessions/review/session.json");
const untilCancelled = [{ say: "Working" }, signpost("working"), { until: "session/cancel" }, {
  reply: { stopReason: "cancelled" },
}];

cliTest("a named session is resumed, listed, shown and closed", async (world) => {
  await spawnScript(world, RESUMING, { ...NAMED, task: "First" });
  const { json, methods, sent } = await spawnScript(world, RESUMING, { ...NAMED, task: "Second" });
  assert.deepEqual([json.status, methods], ["done", ["initialize", "session/resume", "session/prompt"]]);
  assert.deepEqual(sent("session/resume"), [{ sessionId: "s1", cwd: world.project, mcpServers: [] }]);
  assert.deepEqual([recordFile(world), join(recordFile(world), "..")].map((path) => statSync(path).mode & 0o777), [
    0o600,
    0o700,
  ]);
  assert.match((await sessions(world, "list")).stdout, /review +scripted +idle +2 /);
  const shown = (await sessions(world, "show", "review", "--json")).json;
  assert.deepEqual([shown.version, shown.turns.map(({ task }) => task)], [1, ["First", "Second"]]);
  assert.equal((await sessions(world, "close", "review")).code, 0);
  assert.deepEqual((await sessions(world, "list", "--json")).json, { sessions: [] });
  assert.equal(world.exists(join(recordFile(world), "..")), false);
  assert.equal((await sessions(world, "show", "review")).code, 1);
});

cliTest("history that session/load replays is not part of the new output", async (world) => {
  const script = {
    ...able({ loadSession: true }),
    "session/load": [[{ say: "old" }, { reply: null }, { say: "older" }]],
  };
  await spawnScript(world, script, NAMED);
  const { json, methods } = await spawnScript(world, script, NAMED);
  assert.deepEqual([json.output, methods[1]], ["hello", "session/load"]);
});

cliTest("a context that cannot be restored fails the run", async (world) => {
  assert.match((await spawnScript(world, {}, NAMED)).stderr, /cannot restore sessions/);
  for (
    const [script, reason] of [
      [{}, /offers neither/],
      [
        { ...RESUMING, "session/resume": [[{ fail: { code: -32002, message: "No such session" } }]] },
        /No such session/,
      ],
      [{ ...RESUMING, "session/resume": [[{ reply: { sessionId: "blank" } }]] }, /new session instead/],
    ]
  ) {
    const { code, json, sent } = await spawnScript(world, script, NAMED);
    assert.deepEqual([code, json.error_code, sent("session/new"), sent("session/prompt")], [1, "session_lost", [], []]);
    assert.match(json.error, reason);
  }
  const moved = await spawnScript(world, RESUMING, { flags: [...NAMED.flags, "--cwd", world.outside] });
  assert.deepEqual([moved.code, /another folder/.test(moved.json.error)], [2, true]);
  world.write(recordFile(world), world.read(recordFile(world)).replace('"version": 1', '"version": 2'));
  assert.match((await spawnScript(world, RESUMING, NAMED)).json.error, /newer release/);
  assert.match(
    (await spawnScript(world, RESUMING, { flags: ["--session", "../x"] })).json.error,
    /Invalid session name/,
  );
});

cliTest("two runs on one name take turns, and cancel works from another process", async (world) => {
  setScript(world, { ...RESUMING, "session/prompt": [untilCancelled] });
  const first = world.start([...SPAWN, "--json", ...NAMED.flags, "One"]);
  await reached(world, "working");
  setScript(world, RESUMING);
  const second = world.start([...SPAWN, "--json", ...NAMED.flags, "Two"]);
  await until(() => second.output.stderr.includes("Waiting for the run"));
  assert.deepEqual((await sessions(world, "cancel", "review", "--json")).json, { name: "review", cancelled: true });
  const { code, json } = await first.done;
  assert.deepEqual([code, json.error_code, json.output], [1, "cancelled", "Working"]);
  assert.deepEqual([(await second.done).json.status, wireOf(world).sent("session/resume").length], ["done", 1]);
});

cliTest("a session survives a kill in its first turn", async (world) => {
  setScript(world, { ...RESUMING, "session/prompt": [[{ say: "Working" }, { until: "killed" }, { exit: 0 }]] });
  const { child, done } = world.start([...SPAWN, ...NAMED.flags, "One"]);
  await reached(world, recordFile(world));
  child.kill("SIGKILL");
  world.write("killed", "");
  await done;
  const { json, methods } = await spawnScript(world, RESUMING, NAMED);
  assert.deepEqual([json.status, methods[1]], ["done", "session/resume"]);
});

cliTest("chat holds its turns in one process, and Ctrl-C cancels only the turn", async (world) => {
  const asks = {
    call: "session/request_permission",
    params: { toolCall: { title: "deploy" }, options: [{ optionId: "yes", kind: "allow_once" }] },
  };
  setScript(world, { "session/prompt": [untilCancelled, [asks, { say: "Still here" }]] });
  const terminal = world.startInTerminal(["acp", "chat", "--agent", "scripted", "--permissions", "ask"], {
    env: { NO_COLOR: "1" },
  });
  const promptAfter = (text) =>
    until(() => terminal.output.stdout.split(text)[1]?.includes("> "), () => terminal.output.stdout);
  await promptAfter("Chatting");
  terminal.type("One\r");
  await terminal.shows("Working");
  terminal.type("\x03");
  await promptAfter("failed ·");
  terminal.type("Two\r");
  await terminal.shows("Allow once?");
  terminal.type("y");
  await promptAfter("done ·");
  terminal.type("\x04");
  assert.equal((await terminal.done).code, 0);
  const { methods, sent } = wireOf(world);
  assert.deepEqual(methods, ["initialize", "session/new", "session/prompt", "session/cancel", "session/prompt"]);
  assert.deepEqual([sent("session/prompt")[1].prompt[0].text, processesWith(world.root)], ["Two", []]);
});

cliTest("chat takes a task a line from a pipe, and stops when its agent is gone", async (world) => {
  setScript(world, { "session/prompt": [[{ say: "a" }], [{ say: "b" }, { exit: 1 }]] });
  const { code, stdout } = await world.run(["acp", "chat", "--agent", "scripted", "--json"], {
    stdin: "One\r\n\r\nTwo\r\nThree\r\n",
  });
  const envelopes = stdout.trimEnd().split("\n").map((line) => JSON.parse(line));
  assert.deepEqual([code, envelopes.map(({ output, error_code }) => [output, error_code])], [1, [["a", ""], [
    "b",
    "agent_crashed",
  ]]]);
});
