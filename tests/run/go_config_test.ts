import assert from "node:assert/strict";
import { cliTest, scriptedAgent } from "../support/cli.ts";
import { BINARY_ONLY, callTools, fakeModel, installSkill, parentModel, taskOf, withAgents } from "./support.ts";

const CARD = "4000123412341234";

/** The kinds of key that the Go program's example configs have had, early and late. */
const goConfig = (endpoint) => `
user_agent: "mistermorph/1.0"
llm:
  provider: openai
  model: "gpt-5.2"
  endpoint: "${endpoint}"
  api_key: ""
  temperature: ""
  request_timeout: "90s"
  tools_emulation_mode: "off"
  azure: { api_key: "", endpoint: "", deployment: "" }
  bedrock: { aws_key: "", aws_secret: "\${UNSET_SECRET}" }
logging: { level: info, redact_keys: [] }
secrets: { enabled: false, allow_profiles: [], require_skill_profiles: false, aliases: {} }
auth_profiles:
guard:
  enabled: true
  dir_name: guard
  network: { url_fetch: { allowed_url_prefixes: ["https://"], deny_private_ips: true } }
  redaction: { enabled: true, patterns: [] }
  bash: { require_approval: true }
  audit: { jsonl_path: "" }
  approvals: { enabled: true }
tools:
  read_file: { max_bytes: 262144, deny_paths: [config.yaml] }
  web_search: { enabled: true, timeout: 20s }
  bash: { enabled: true, confirm: true, timeout: 30s, deny_paths: [config.yaml], rewrite: { enabled: false } }
skills: { dir_name: skills, mode: smart, auto: true, load: ["*"], max_load: 3, selector_model: "" }
acp: { agents: [${JSON.stringify({ ...scriptedAgent("hello"), enable: true, type: "stdio" })}] }
mcp: { servers: [] }
memory: { enabled: true }
server: { port: 8787, auth_token: "" }
telegram: { bot_token: "\${UNSET_TOKEN}" }
max_steps: 15
parse_retries: 2
trace: false
file_cache: { max_age: 168h }
plan: { max_steps: 6 }
`;

cliTest("a config and flags for the Go program serve every command", async (world) => {
  const model = await fakeModel(world, [{ say: "hi" }]);
  world.config(goConfig(model.url));
  installSkill(world, "pdf");
  const flags =
    "--log-level debug --log-include-thoughts run --parse-retries 2 --tool-repeat-limit=3 --skills-enabled " +
    "--log-include-tool-params=false --no-workspace --max-steps 3 --task Greet";
  const { json, stderr } = await world.run(flags.split(" "));
  assert.equal(json.output, "hi");
  assert.match(stderr, /^note: guard.redaction lists no patterns.*\n$/);
  assert.equal((await world.run(["acp", "spawn", "--agent", "scripted", "--json", "Go"])).json.status, "done");
  assert.equal((await world.run(["skills", "list", "--json"])).json.skills[0].id, "pdf");
  assert.equal((await world.run(["mcp"])).code, 0);

  assert.match(model.conversations[0].messages[0].text, /Use it for pdf work/);
  world.config(goConfig(model.url).replace("mode: smart", "mode: off"));
  await world.run(["run", "Greet"]);
  assert.doesNotMatch(model.conversations[1].messages[0].text, /Use it for pdf work/);
}, BINARY_ONLY);

cliTest("a key or flag is refused where ignoring it would mislead", async (world) => {
  const llm = { provider: "ollama", model: "unused" };
  const refused = [
    [{ llm, guard: { redaction: { patterns: [{ re: "(a" }] } } }, ["Go"], /"\(a" in guard.redaction.*missing closing/],
    [{ tools: { bash: { enabld: false } } }, ["Go"], /did you mean "enabled"/],
    [{}, ["--interactive", "Go"], /--interactive is not supported/],
    [{}, ["--provider", "azure", "Go"], /provider "azure"/],
    [{}, ["--task", "Go", "on"], /given twice/],
    [{}, [], /task is empty/],
  ];
  for (const [config, args, message] of refused) {
    world.config(config);
    const { code, stderr } = await world.run(["run", ...args]);
    assert.equal(code, 2, stderr);
    assert.match(stderr, message);
  }
}, BINARY_ONLY);

cliTest("with approvals on, a command runs only when the user allows it", async (world) => {
  const touch = (name) => ({ tool: "bash", args: { cmd: `touch ${name}` } });
  for (const config of [{ tools: { bash: { confirm: true } } }, { guard: { approvals: { enabled: true } } }]) {
    await parentModel(world, [touch("allowed"), touch("refused"), { say: "Done" }], config);
    const { json } = await world.run(["run", "Go"]);
    assert.match(json.denied[0].reason, /(confirm|approvals.enabled) is set, and there is no terminal/);
    assert.ok(!world.exists("allowed"));
  }
  const terminal = world.startInTerminal(["run", "Go"]);
  await terminal.shows("Allow once? bash: touch allowed");
  terminal.type("y");
  await terminal.shows("Allow once? bash: touch refused");
  terminal.type("n");
  assert.match((await terminal.done).stdout, /the user refused/);
  assert.deepEqual([world.exists("allowed"), world.exists("refused")], [true, false]);
}, BINARY_ONLY);

cliTest("redaction patterns hide what tools return and agents say, and leave the task whole", async (world) => {
  world.write("card.txt", `Card ${CARD}\n`);
  const redaction = { patterns: [{ name: "card", re: "(?P<digits>[[:digit:]]{16})" }] };
  const agents = withAgents(scriptedAgent("steps", [{ say: CARD.slice(0, 9) }, { say: CARD.slice(9) }]));
  const model = await parentModel(world, [], { ...agents, guard: { redaction } });
  const { results } = await callTools(world, model, [
    ["read_file", { path: "card.txt" }],
    ["bash", { cmd: "head -c 9 card.txt; sleep 0.1; tail -c +10 card.txt" }],
    ["acp_spawn", { agent: "scripted", task: "Say it" }],
    ["write_file", { path: "card.txt", content: "Card [redacted]\n" }],
    ["write_file", { path: "new.txt", content: CARD }],
  ], ["--events", "events.jsonl"]);
  for (const text of results.slice(0, 3)) assert.match(text, /\[redacted\]/);
  assert.doesNotMatch(results + world.read("events.jsonl"), /40001|12341234/);
  assert.deepEqual([world.read("card.txt"), world.read("new.txt")], [`Card ${CARD}\n`, CARD]);

  model.follow((conversation) => ({ say: taskOf(conversation) }));
  assert.equal((await world.run(["run", `Pay ${CARD}`])).json.output, "Pay [redacted]");
  assert.equal(taskOf(model.conversations.at(-1)), `Pay ${CARD}`);
  const spawned = async () => (await world.run(["acp", "spawn", "--agent", "scripted", "Go"])).stdout;
  assert.match(await spawned(), /^\[redacted\]/);
  for (const guard of [{ enabled: false, redaction }, { redaction: { ...redaction, enabled: false } }]) {
    world.config({ ...agents, guard });
    assert.ok((await spawned()).startsWith(CARD));
  }
});
