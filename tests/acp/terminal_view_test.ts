import assert from "node:assert/strict";
import { cliTest } from "../support/cli.ts";
import { setScript, SPAWN, toolCall, wireOf } from "../support/wire.ts";

const COLOUR = new RegExp(`${"\x1b"}\\[[0-9;]*m`);
const PLAN = { update: { sessionUpdate: "plan", entries: [{ content: "Look around", status: "in_progress" }] } };
const TOOL = toolCall({
  title: "Run \x1b[31mtests",
  status: "completed",
  content: [{ type: "content", content: { type: "text", text: "12 passed" } }],
});
const permission = (title) => ({
  call: "session/request_permission",
  params: {
    toolCall: { toolCallId: title, title, kind: "execute" },
    options: [{ optionId: "yes", kind: "allow_once" }, { optionId: "no", kind: "reject_once" }],
  },
});

cliTest(
  "a terminal shows the answer as it comes, with tools, plan, time and cost, and obeys no escape",
  async (world) => {
    setScript(world, [
      PLAN,
      TOOL,
      { say: "Early \x1b]0;title\x07\x9b2J words\n" },
      { until: "seen" },
      { update: { sessionUpdate: "usage_update", cost: { amount: 0.5, currency: "USD" } } },
      { reply: { stopReason: "end_turn", usage: { totalTokens: 1200 } } },
    ]);
    const terminal = world.startInTerminal([...SPAWN, "Go"], { env: { NO_COLOR: "1" } });
    await terminal.shows("Early \\u{1b}]0;title\\u{7}\\u{9b}2J words");
    await terminal.shows("s scripted");
    world.write("seen", "");
    const { code, stdout } = await terminal.done;
    assert.equal(code, 0);
    assert.match(
      stdout,
      /\[>\] Look around[^]*✓ Run \\u\{1b\}\[31mtests[^]*done · \S+ · 1,200 tokens · 0.5000 USD · sandbox: /,
    );
    assert.doesNotMatch(stdout, COLOUR);
    assert.doesNotMatch(stdout, /12 passed/);
  },
);

cliTest("--observe-profile changes what is shown, never the result", async (world) => {
  setScript(world, [{ say: "Narration. " }, TOOL, { say: "Answer." }]);
  const runs = [];
  for (const profile of ["default", "long_shell", "web_extract"]) {
    runs.push(await world.run([...SPAWN, "--observe-profile", profile, "Go"]));
  }
  assert.deepEqual(runs.map(({ stdout }) => stdout), Array(3).fill("Narration. Answer.\n"));
  assert.deepEqual(runs.map(({ stderr }) => stderr.includes("12 passed")), [false, true, false]);
  const { stdout } = await world.startInTerminal([...SPAWN, "--observe-profile", "web_extract", "Go"]).done;
  assert.match(stdout, /tests[^]*Narration. Answer./);
  assert.match(stdout, COLOUR);
});

cliTest("permissions: ask puts each request to the user, and Ctrl-C there cancels the run", async (world) => {
  setScript(world, [permission("first"), permission("second"), permission("third"), {
    reply: { stopReason: "cancelled" },
  }]);
  const terminal = world.startInTerminal([...SPAWN, "--permissions", "ask", "Go"]);
  for (const [title, key] of [["first", "y"], ["second", "\r"], ["third", "\x03"]]) {
    await terminal.shows(`Allow once? execute: ${title}`);
    terminal.type(key);
  }
  const { code, stdout } = await terminal.done;
  assert.deepEqual(wireOf(world).replies.map(({ outcome }) => outcome.optionId ?? outcome.outcome), [
    "yes",
    "no",
    "cancelled",
  ]);
  assert.equal(code, 130);
  assert.match(stdout, /execute second \(the user refused\)/);
});
