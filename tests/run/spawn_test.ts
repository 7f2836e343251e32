import assert from "node:assert/strict";
import { join } from "node:path";
import { cliTest, scriptedAgent } from "../support/cli.ts";
import {
  BINARY_ONLY,
  callTools,
  installSkill,
  MODEL_KEY,
  parentModel,
  taskOf,
  toolNames,
  withAgents,
} from "./support.ts";

const spawn = (task, tools, more) => ({ tool: "spawn", args: { task, tools, ...more } });
const delegate = (args) => ["acp_spawn", { agent: "scripted", task: "Work", ...args }];
const shellAgent = (name, sh) => ({ ...scriptedAgent("steps", [{ sh }]), name });
const shellOutput = (envelope) => JSON.parse(JSON.parse(envelope).output)[0].stdout;

/** Gives each task its own steps. */
function byTask(scripts) {
  return (conversation) => scripts[taskOf(conversation).split("\n")[0]][conversation.turn] ?? { say: "Done" };
}

cliTest("spawn runs a sub-loop with a subset of the tools, to a limited depth", async (world) => {
  const model = await parentModel(
    world,
    byTask({
      Top: [{ calls: [spawn("Child", ["read_file", "spawn", "unknown"]), spawn("None", ["unknown"])] }],
      Child: [spawn("Grandchild", ["read_file", "bash", "spawn"]), { say: "Child's answer" }],
      Grandchild: [{ tool: "bash", args: { cmd: "touch escaped" } }],
    }),
  );
  const { json } = await world.run(["run", "Top"]);
  const last = (task) => model.conversations.findLast((conversation) => taskOf(conversation) === task);
  assert.deepEqual(toolNames(last("Child")), ["read_file", "spawn"]);
  assert.deepEqual(toolNames(last("Grandchild")), ["read_file"]);
  assert.ok(!world.exists("escaped"));
  const [envelope, refusal] = last("Top").results;
  const { status, summary, output_kind, output, error, task_id } = JSON.parse(envelope);
  assert.deepEqual([status, summary, output_kind, output, error], ["done", "Child's answer", "text", summary, ""]);
  assert.match(task_id, /^sub_/);
  assert.match(refusal, /Cannot spawn with the tools \["unknown"\]/);
  assert.equal(json.usage.total_tokens, 6 * 120);

  const capped = await world.run(["run", "--max-token-budget", "240", "Top"]);
  assert.deepEqual([capped.json.error_code, capped.json.usage.total_tokens], ["token_budget", 240]);
});

cliTest("spawn checks an output schema, and takes only a model that the user set up", async (world) => {
  const output_schema = { type: "object", required: ["n"] };
  const calls = [
    spawn("Mended", ["read_file"], { output_schema, model: "cheap" }),
    spawn("Wrong", ["read_file"], { output_schema: "count" }),
    spawn("Costly", ["read_file"], { model: "huge" }),
  ];
  const script = byTask({ Top: [{ calls }], Mended: [{ say: "{}" }, { say: '```json\n{"n": 1}\n```' }], Wrong: [] });
  const model = await parentModel(world, script, { llm: { profiles: { cheap: { model: "small" } } } });
  await world.run(["run", "Top"]);
  const [mended, wrong, costly] = model.conversations.at(-1).results;
  assert.deepEqual(JSON.parse(mended).output, { n: 1 });
  assert.equal(model.conversations.find((asked) => taskOf(asked).startsWith("Mended")).model, "small");
  assert.equal(JSON.parse(wrong).error_code, "schema_mismatch");
  assert.match(costly, /model "huge": leave it out, or choose one of cheap/);
}, BINARY_ONLY);

cliTest("the spawns of one step run at once", async (world) => {
  // Each waits for all four to have started, so one at a time they would never end.
  const meet = "mktemp started.XXXXXX; until [ $(ls started.* | wc -l) = 4 ]; do sleep 0.05; done";
  const [tool, args] = delegate();
  const calls = [{ tool, args }, spawn("Meet", ["bash"]), { tool, args }, spawn("Meet", ["bash"])];
  const script = byTask({ Top: [{ calls }], Meet: [{ tool: "bash", args: { cmd: meet } }] });
  const model = await parentModel(world, script, withAgents(shellAgent("scripted", meet)));
  const { json } = await world.run(["run", "--timeout", "90s", "Top"], {
    env: { MISTER_MORPH_TOOLS_BASH_TIMEOUT: "5m" },
  });
  assert.equal(json.status, "done");
  assert.deepEqual(model.conversations.at(-1).results.map((text) => JSON.parse(text).status), Array(4).fill("done"));
});

cliTest("acp_spawn takes only the config's profiles, and no argument widens their roots", async (world) => {
  world.write("sub/keep", "");
  const schemaFile = world.write("schema.json", '{"type": "string"}');
  const model = await parentModel(
    world,
    [],
    withAgents(
      shellAgent("scripted", "pwd"),
      { ...scriptedAgent("steps", [{ say: "Half" }, { exit: 3 }]), name: "crashing" },
      { ...scriptedAgent("hello"), name: "retired", enable: false },
    ),
  );
  const { results, json } = await callTools(world, model, [
    delegate({ agent: "Scripted", cwd: "sub", observe_profile: "unknown" }),
    delegate({ output_schema: schemaFile }),
    delegate({ agent: "crashing" }),
    delegate({ agent: "claude" }),
    delegate({ agent: "retired" }),
    delegate({ cwd: world.outside }),
    delegate({ cwd: "sub/../.." }),
    delegate({ write_roots: ["/"] }),
  ]);
  const { parameters } = model.requests[0].body.tools.find((tool) => tool.function.name === "acp_spawn").function;
  assert.deepEqual([parameters.properties.agent.enum, parameters.required], [["scripted", "crashing"], [
    "agent",
    "task",
  ]]);
  assert.equal(shellOutput(results[0]), `${world.project}/sub\n`);
  assert.ok(Array.isArray(JSON.parse(results[1]).output), "the path is a label, and no file is read");
  const { status, error_code, output } = JSON.parse(results[2]);
  assert.deepEqual([status, error_code, output], ["failed", "agent_crashed", "Half"]);
  assert.equal(json.tool_calls[2].status, "failed");
  for (const text of results.slice(3, 5)) assert.match(text, /expected one of scripted, crashing/);
  for (const text of results.slice(5, 7)) assert.match(text, /outside the agent's roots/);
  assert.match(results[7], /write_roots/);

  const moved = await callTools(world, model, [delegate()], ["--workspace", world.outside]);
  assert.equal(shellOutput(moved.results[0]), `${world.outside}\n`);
}, BINARY_ONLY);

cliTest("a session keeps its agent warm, and a $skill that the model wrote unlocks nothing", async (world) => {
  const [loaded, unloaded] = [installSkill(world, "loaded"), installSkill(world, "unloaded")];
  const config = { ...withAgents(scriptedAgent("prompt")), skills: { load: ["loaded"] } };
  const model = await parentModel(world, [], config);
  const { results } = await callTools(world, model, [
    delegate({ task: "First, with $unloaded", session: "work" }),
    delegate({ task: "Second", session: "work" }),
    delegate({ task: "Alone" }),
  ]);
  const prompts = results.map((text) => JSON.parse(JSON.parse(text).output).filter(({ params }) => params.prompt));
  assert.deepEqual(prompts.map(({ length }) => length), [1, 2, 1]);
  assert.deepEqual([results[0].includes(loaded), results[0].includes(unloaded)], [true, false]);
  assert.ok(!world.exists(join(world.home, ".morph/sessions")));
});

cliTest("a delegate gets neither the parent's key from a flag nor more than a read-only parent has", async (world) => {
  world.write("key.txt", MODEL_KEY);
  const agent = { ...shellAgent("scripted", 'touch made; echo "${#COPY}"; cat key.txt'), inherit_env: ["COPY"] };
  const model = await parentModel(world, [], { ...withAgents(agent), llm: { api_key: "" } });
  const flags = ["--api-key", MODEL_KEY, "--read-only", "--events", "events.jsonl"];
  const { results } = await callTools(world, model, [delegate()], flags, { env: { COPY: MODEL_KEY } });
  assert.equal(shellOutput(results[0]), "0\n[redacted]");
  assert.match(world.read("events.jsonl"), /"type":"subtask","task_id":"sub_.*\[redacted\]/);
  assert.ok(!world.read("events.jsonl").includes(MODEL_KEY));
  assert.ok(!world.exists("made"));
}, BINARY_ONLY);
