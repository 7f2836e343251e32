import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { apiConfig, KEY, startApi } from "../broker/api.ts";
import { cliTest } from "../support/cli.ts";
import { BINARY_ONLY, callTools, fakeModel, installSkill, MODEL_KEY, parentModel, toolNames } from "./support.ts";

const bash = (cmd, more) => ["bash", { cmd, ...more }];
const read = (path, more) => ["read_file", { path, ...more }];
const write = (path, content, more) => ["write_file", { path, content, ...more }];

cliTest("the calls of a step write, run and read in order", async (world) => {
  const model = await parentModel(world, []);
  const { results } = await callTools(world, model, [
    write("new/a.txt", "one\n"),
    write("new/a.txt", "two\n", { mode: "append" }),
    bash("cat a.txt; echo three >> a.txt; echo oops >&2; exit 3", { cwd: "new" }),
    read("new/a.txt", { line: 2, limit: 2 }),
  ]);
  const output = { stdout: "one\ntwo\n", stderr: "oops\n", stdout_truncated: false, stderr_truncated: false };
  assert.deepEqual(JSON.parse(results[2]), { exit_code: 3, ...output });
  assert.equal(results[3], "two\nthree\n");
});

cliTest("the tools keep to their limits, which a model cannot raise", async (world) => {
  world.write("lines.txt", "12345678\n".repeat(5));
  world.write("wide.txt", "猫".repeat(20));
  world.write("utf16.txt", Buffer.from("\ufeffhello", "utf16le"));
  world.write("binary", Buffer.from([1, 0, 2]));
  const tools = { read_file: { max_bytes: 20 }, write_file: { max_bytes: 4 }, bash: { max_output_bytes: 6 } };
  const model = await parentModel(world, [], { tools });
  const { results } = await callTools(world, model, [
    ...["lines.txt", "wide.txt", "utf16.txt", "binary", "."].map((path) => read(path)),
    write("big.txt", "12345"),
    bash("seq 100000"),
    bash("sleep 600 & echo left"),
  ]);
  assert.deepEqual(results.slice(0, 3), [
    "12345678\n12345678\n[Cut at 20 bytes. The rest starts at line 3]",
    `${"猫".repeat(6)}\n[Line 1 is cut at 20 bytes]`,
    "hello",
  ]);
  assert.match(results.slice(3, 6).join("\n"), /not text\n.*not a regular file\n.*over 4 bytes/);
  assert.match(results[6], /"stdout":"00000\\n".*"stdout_truncated":true/);
  assert.match(results[7], /"exit_code":0,"stdout":"left\\n"/);

  const env = { MISTER_MORPH_TOOLS_BASH_TIMEOUT: "200ms" };
  const late = await callTools(world, model, [bash("sleep 600", { timeout_seconds: 900 })], [], { env });
  assert.match(late.results[0], /ended after 200ms/);
}, BINARY_ONLY);

cliTest("read_file, write_file and bash reach the workspace and nothing outside it", async (world) => {
  const outside = world.write(join(world.outside, "private.txt"), "PRIVATE");
  world.write("deep/.env", "PRIVATE");
  world.write("open.txt", "open");
  symlinkSync(world.outside, join(world.project, "link"));
  const model = await parentModel(world, [], { tools: { read_file: { deny_paths: [".env"] } } });
  const config = join(world.home, ".morph/config.yaml");
  const hidden = [outside, "../outside/private.txt", "link/private.txt", "deep/.env", config];
  const { results, json } = await callTools(world, model, [
    bash(`cat open.txt ${hidden.join(" ")}; touch link/made made`),
    ...hidden.map((path) => read(path)),
    ...["link/made", config].map((path) => write(path, "x")),
    bash("pwd", { cwd: world.outside }),
  ]);
  assert.equal(JSON.parse(results[0]).stdout, "open");
  for (const result of results.slice(1)) assert.match(result, /^Cannot (read|write) .*(outside the|hidden)/);
  assert.equal(json.denied.length, results.length - 1);
  assert.deepEqual([world.exists("made"), world.exists("link/made")], [true, false]);
  assert.doesNotMatch(json.sandbox, /^(off)?$/);
});

cliTest("the flags move, narrow or take away the workspace, and the home folder must be spelled out", async (world) => {
  const model = await parentModel(world, []);
  await callTools(world, model, [write("a.txt", "a")], ["--workspace", world.outside]);
  assert.ok(world.exists(join(world.outside, "a.txt")));
  await callTools(world, model, [bash("touch b.txt"), write("b.txt", "b")], ["--read-only"]);
  assert.ok(!world.exists("b.txt"));
  const none = await callTools(world, model, [read(world.write("c.txt", "c"))], ["--no-workspace"]);
  assert.match(none.results[0], /outside the read roots/);
  assert.deepEqual(toolNames(model.conversations.at(-1)), ["read_file", "spawn", "url_fetch"]);

  const { code, stderr } = await world.run(["run", "Go"], { cwd: world.home });
  assert.equal(code, 2);
  assert.ok(stderr.includes(`--workspace ${world.home}`));
  const settings = world.write(join(world.home, ".claude/settings.json"), "{}");
  const calls = [write("notes.txt", "a"), write(settings, "hooks"), bash(`echo hooks > ${settings}`)];
  await callTools(world, model, calls, ["--workspace", world.home]);
  assert.deepEqual([world.read(join(world.home, "notes.txt")), world.read(settings)], ["a", "{}"]);
}, BINARY_ONLY);

cliTest("the parent's key reaches no command, model or output, wherever it came from", async (world) => {
  const model = await fakeModel(world, []);
  world.write(".env", `KEY=${MODEL_KEY}\n`);
  const names = ["OPENAI_API_KEY", "PARENT_KEY", "PLAIN", { name: "GIVEN", value: "given" }];
  const tools = { bash: { injected_env_vars: names } };
  const llm = { provider: "openai", endpoint: model.url };
  const sources = [
    [{ api_key: "${PARENT_KEY}" }, [], { PARENT_KEY: MODEL_KEY }],
    [{}, [], { OPENAI_API_KEY: MODEL_KEY }],
    [{}, ["--api-key", MODEL_KEY], { PARENT_KEY: MODEL_KEY }],
  ];
  for (const [key, flags, env] of sources) {
    world.config({ tools, llm: { ...llm, ...key } });
    const calls = [
      bash('echo "$PLAIN $GIVEN ${#OPENAI_API_KEY} ${#PARENT_KEY}"'),
      bash("head -c 12 .env; sleep 0.05; tail -c +13 .env"),
      read(".env"),
      write(".env", "KEY=[redacted]\nMORE=1\n"),
    ];
    const events = join(world.outside, "events.jsonl");
    const options = { env: { ...env, PLAIN: "plain" } };
    const { results, stdout, stderr } = await callTools(world, model, calls, [...flags, "--events", events], options);
    assert.deepEqual(results.slice(0, 2).map((text) => JSON.parse(text).stdout), ["plain given 0 0\n", results[2]]);
    assert.equal(results[2], "KEY=[redacted]\n");
    assert.equal(world.read(".env"), `KEY=${MODEL_KEY}\n`);
    assert.ok(![stdout, stderr, world.read(events), model.requests.at(-1).text].join().includes(MODEL_KEY));
  }
  model.follow([{ say: `It is ${MODEL_KEY}` }]);
  const { json } = await world.run(["run", "--api-key", MODEL_KEY, `Repeat ${MODEL_KEY}`]);
  assert.equal(json.output, "It is [redacted]");
  assert.ok(!model.requests.at(-1).text.includes(MODEL_KEY));
}, BINARY_ONLY);

cliTest(
  "url_fetch has the profiles that a loaded skill or the user asks for, and no model sees the key",
  async (world) => {
    await using api = await startApi();
    world.env.API_KEY = KEY;
    installSkill(world, "billing", "auth_profiles: [api]");
    installSkill(world, "other");
    const model = await parentModel(world, [], { ...apiConfig(api.origin), skills: { load: ["other"] } });
    const request = { url: `${api.origin}/v1/echo`, auth_profile: "api" };
    const calls = [["url_fetch", request], ["url_fetch", { ...request, download_path: "saved.txt" }]];
    const refused = await callTools(world, model, calls);
    assert.match(refused.results[0], /this run has none/);
    assert.deepEqual([api.requests.length, refused.json.denied.length], [0, 2]);

    for (const flags of [["--skill", "billing"], ["--auth-profile", "api"]]) {
      const { results } = await callTools(world, model, calls, [...flags, "--events", "events.jsonl"]);
      assert.equal(api.requests.at(-1).headers.authorization, `Bearer ${KEY}`);
      assert.match(JSON.parse(results[0]).body, /^\[redacted\]/);
      assert.match(world.read("saved.txt"), /^\[redacted\]/);
      assert.match(world.read("events.jsonl"), /"type":"fetch","profile":"api","method":"GET".*"status":200/);
    }
    const elsewhere = ["~/a", "file_cache_dir/a"].map((download_path) => ["url_fetch", { ...request, download_path }]);
    const { results } = await callTools(world, model, elsewhere, ["--auth-profile", "api"]);
    for (const result of results) assert.match(result, /outside the write roots/);
    assert.ok(model.requests.every(({ text }) => !text.includes(KEY)));
  },
  BINARY_ONLY,
);
