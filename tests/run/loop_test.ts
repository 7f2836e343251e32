import assert from "node:assert/strict";
import process from "node:process";
import { cliTest, scriptedAgent, until } from "../support/cli.ts";
import { processesWith } from "../support/wire.ts";
import { BINARY_ONLY, callTools, installSkill, parentModel, taskOf, toolNames, withAgents } from "./support.ts";

const KEEP_WORKING = ({ turn }) => ({ say: `Step ${turn}`, calls: [{ tool: "read_file", args: { path: "a.txt" } }] });

cliTest("max_steps, the token budget and the timeout end a run as failed, with what it has", async (world) => {
  world.write("a.txt", "found");
  const model = await parentModel(world, KEEP_WORKING, { max_steps: 5 });
  const steps = await world.run(["run", "Go"]);
  assert.deepEqual([steps.code, steps.json.status, steps.json.error_code], [1, "failed", "max_steps"]);
  assert.equal(steps.json.output, "Step 0\n\nStep 1\n\nStep 2\n\nStep 3\n\nStep 4");
  assert.deepEqual(steps.json.tool_calls.map(({ result }) => result), Array(5).fill("found"));
  const told = model.conversations.at(-1).results;
  assert.deepEqual(told.map((result) => /same result/.test(result)), [false, false, false, true]);

  const budget = await world.run(["run", "--max-token-budget", "200", "Go"]);
  assert.deepEqual([budget.code, budget.json.error_code, budget.json.output], [1, "token_budget", "Step 0\n\nStep 1"]);
  assert.equal(budget.json.tool_calls.length, 1);

  model.follow(() => new Promise(() => {}));
  const late = await world.run(["run", "--timeout", "300ms", "Go"]);
  assert.deepEqual([late.code, late.json.status, late.json.error_code], [124, "failed", "timeout"]);
}, BINARY_ONLY);

cliTest("a reply that is cut, refused or empty is no answer, and its calls are not run", async (world) => {
  const model = await parentModel(world, []);
  const calls = [{ tool: "write_file", args: { path: "half.txt", content: "ha" } }];
  const cases = [
    [{ say: "Half", calls, finish: "length" }, "truncated", "Half"],
    [{ say: "No", finish: "refusal" }, "refused", "No"],
    [{ say: " " }, "empty_result", ""],
  ];
  for (const [step, errorCode, output] of cases) {
    model.follow([step]);
    const { code, json } = await world.run(["run", "Go"]);
    assert.deepEqual([code, json.error_code, json.output], [1, errorCode, output]);
  }
  assert.ok(!world.exists("half.txt"));
}, BINARY_ONLY);

cliTest("a tool's error goes back to the model, and the run goes on", async (world) => {
  const model = await parentModel(world, []);
  const { results, json } = await callTools(world, model, [
    ["read_file", { path: "missing.txt" }],
    ["read_file", { path: 7 }],
    ["acp_spawn", { agent: "claude", task: "Off by default" }],
    ["constructor", {}],
    ["write_file", { path: "a.txt", content: "a", mode: null }],
  ]);
  assert.match(results[0], /missing.txt": no such file/);
  assert.match(results[1], /Invalid arguments for read_file: path is 7/);
  assert.match(results[2], /unavailable tool 'acp_spawn'/);
  assert.match(results[3], /unavailable tool 'constructor'/);
  assert.deepEqual(json.tool_calls.map(({ status }) => status), ["failed", "failed", "failed", "failed", "completed"]);
});

cliTest("the catalogue is in the system prompt, and read_file reads a loaded skill and no other", async (world) => {
  const [pdf, mail] = [installSkill(world, "pdf"), installSkill(world, "mail")];
  const model = await parentModel(world, [], { skills: { load: ["pdf"] } });
  const paths = [pdf, "file_state_dir/skills/pdf/SKILL.md", mail];
  const { results } = await callTools(world, model, paths.map((path) => ["read_file", { path }]));
  const [system] = model.conversations[0].messages;
  assert.equal(system.role, "system");
  assert.ok(system.text.includes(pdf) && system.text.includes("Use it for pdf work"));
  assert.doesNotMatch(system.text, /The body of|mail/);
  assert.deepEqual(results.map((result) => /The body of/.test(result)), [true, true, false]);

  model.follow([{ say: "hi" }]);
  await world.run(["run", "Use $mail"]);
  assert.ok(model.conversations.at(-1).messages[0].text.includes(mail));
  await world.run(["run", "--skills-enabled=false", "Greet"]);
  assert.doesNotMatch(model.conversations.at(-1).messages[0].text, /available_skills/);
}, BINARY_ONLY);

cliTest("Ctrl-C stops the command, the agent and the sub-loop that are running", async (world) => {
  const mark = crypto.randomUUID();
  const agent = scriptedAgent("steps", [{ sh: `touch agent-started # ${mark}` }, { hang: true }]);
  const calls = [
    { tool: "acp_spawn", args: { agent: "scripted", task: "Hang", session: "warm" } },
    { tool: "spawn", args: { task: "Hang", tools: ["bash"] } },
    { tool: "bash", args: { cmd: `touch bash-started; (exec -a ${mark} sleep 600) & wait` } },
    { tool: "bash", args: { cmd: "touch never" } },
  ];
  const script = (conversation) => taskOf(conversation) === "Go" ? { say: "Starting", calls } : new Promise(() => {});
  const model = await parentModel(world, script, withAgents(agent));
  const { child, done } = world.start(["run", "Go"]);
  await until(() => world.exists("agent-started") && world.exists("bash-started") && model.conversations.length === 2);
  assert.ok(processesWith(mark).length > 0);
  process.kill(child.pid, "SIGINT");
  const { code, json } = await done;
  assert.deepEqual([code, json.error_code, json.output], [130, "cancelled", "Starting"]);
  assert.ok(!world.exists("never"));
  await until(() => processesWith(mark).length === 0);
});

cliTest("at a terminal the text streams, with a line for each call, and obeys no escape", async (world) => {
  const { promise: answer, resolve } = Promise.withResolvers();
  const first = { say: "Looking \x1b]0;title\x07", calls: [{ tool: "bash", args: { cmd: "echo hi" } }] };
  await parentModel(world, ({ turn }) => turn ? answer : first);
  const terminal = world.startInTerminal(["run", "Go"]);
  await terminal.shows("Looking \\u{1b}]0;title");
  await terminal.shows("bash echo hi");
  resolve({ say: "All done" });
  const { code, stdout } = await terminal.done;
  assert.equal(code, 0);
  assert.match(stdout, /All done[^]*done · /);
  assert.doesNotMatch(stdout, /"output"/);
});

cliTest("tools lists what the config enables, and run offers just that", async (world) => {
  const listed = async () => (await world.run(["tools", "--json"])).json.tools.map(({ name }) => name);
  assert.deepEqual(await listed(), ["bash", "read_file", "spawn", "url_fetch", "write_file"]);
  const off = { enabled: false };
  const config = withAgents(scriptedAgent("hello"));
  const tools = { ...config.tools, bash: off, write_file: off, url_fetch: off, spawn: off, read_file: off };
  const model = await parentModel(world, [{ say: "hi" }], { ...config, tools });
  assert.deepEqual(await listed(), ["acp_spawn"]);
  assert.match((await world.run(["tools"])).stdout, /^NAME +DESCRIPTION\nacp_spawn +Hands a task/);
  await world.run(["run", "Use $bash"]);
  assert.deepEqual(toolNames(model.conversations[0]), ["acp_spawn"]);

  world.config(withAgents());
  assert.match((await world.run(["tools"])).stderr, /acp_spawn needs a profile under acp.agents/);
}, BINARY_ONLY);
