// A preset's private state: the login goes in and its fresh tokens come back, and nothing else does.
import assert from "node:assert/strict";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { presetOfCommand, PRESETS } from "../../lib/agents/presets.ts";
import { until } from "../support/cli.ts";
import { backendTest, makeRepository, runSteps, scriptedRun } from "./support.ts";

const ONE = { backends: ["bubblewrap"] };
const profile = { preset: "codex" };
const login = (token, rest = {}) => ({ OPENAI_API_KEY: null, tokens: { refresh_token: token }, ...rest });
const save = (value) => `echo '${JSON.stringify(value)}' > $CODEX_HOME/new && mv $CODEX_HOME/new $CODEX_HOME/auth.json`;

function signIn(world) {
  const file = world.write(join(world.home, ".codex/auth.json"), JSON.stringify(login("first")), { mode: 0o600 });
  return { file, current: () => JSON.parse(world.read(file)) };
}

backendTest("a refreshed login comes back, and changed settings do not", async (world, backend) => {
  const { file, current } = signIn(world);
  const settings = world.write(join(world.home, ".codex/config.toml"), "mine\n");
  world.write(join(world.home, ".codex/history.jsonl"), "private");
  const sh = `cd $CODEX_HOME; cat config.toml history.jsonl ~/.codex/history.jsonl; grep -o first auth.json
    echo planted | tee config.toml hooks.json >/dev/null; ${save(login("second"))}`;
  const { results, denied } = await runSteps(world, backend, [{ sh }], { profile });
  assert.deepEqual([results[0].stdout, denied], ["mine\nfirst\n", []]);
  assert.deepEqual([current(), statSync(file).mode & 0o777, world.read(settings)], [login("second"), 0o600, "mine\n"]);
  assert.deepEqual(readdirSync(join(world.home, ".codex")).sort(), ["auth.json", "config.toml", "history.jsonl"]);
});

backendTest("only a login's tokens can be changed", async (world, backend) => {
  const { current } = signIn(world);
  const decoy = world.write(join(world.outside, "decoy.json"), JSON.stringify(login("decoy")));
  for (
    const [sh, token] of [
      [save(login("")), "first"],
      [save({}), "first"],
      ["echo { > $CODEX_HOME/auth.json", "first"],
      [`ln -sf ${decoy} $CODEX_HOME/auth.json`, "first"],
      [save(login("second", { OPENAI_API_KEY: "planted", token_url: "x", other: { access: "x" } })), "second"],
    ]
  ) {
    const { denied } = await runSteps(world, backend, [{ sh }], { profile });
    assert.deepEqual([current(), denied.length], [login(token), 1], sh);
  }
}, ONE);

backendTest("tokens pass both ways while the agent runs, so a kill loses none", async (world, backend) => {
  const { file, current } = signIn(world);
  const sh = `touch started; until grep -q users $CODEX_HOME/auth.json; do sleep 0.05; done; ${save(login("agents"))}`;
  const { child } = world.start(scriptedRun(world, backend, [{ sh }, { hang: true }], profile));
  await until(() => world.exists("started"));
  world.write(file, JSON.stringify(login("users")));
  await until(() => current().tokens.refresh_token === "agents");
  assert.equal(child.exitCode, null);
}, ONE);

backendTest("OpenCode's server gets a new password each run, and no other agent's key", async (world, backend) => {
  const options = {
    profile: { preset: "opencode" },
    env: { OPENCODE_SERVER_PASSWORD: "known", CURSOR_API_KEY: "other", GROQ_API_KEY: "own" },
  };
  const sh = "echo $OPENCODE_SERVER_PASSWORD $CURSOR_API_KEY $GROQ_API_KEY";
  const seen = async () => (await runSteps(world, backend, [{ sh }], options)).results[0].stdout;
  const first = await seen();
  assert.match(first, /^[\w-]{36} own\n$/);
  assert.notEqual(await seen(), first);
}, ONE);

backendTest("an agent whose state is not known gets a home of its own, in which git works", async (world, backend) => {
  makeRepository(world);
  world.write(join(world.home, ".qwen/login"), "stored\n");
  const sh = "mkdir -p ~/.qwen && echo x > ~/.qwen/new && git commit -qm x --allow-empty && echo ok; cat ~/.qwen/login";
  const output = async (rest) => (await runSteps(world, backend, [{ sh }], { profile: { preset: "qwen", ...rest } }));
  assert.equal((await output()).results[0].stdout, "ok\n");
  assert.deepEqual(readdirSync(join(world.home, ".qwen")), ["login"]);
  assert.equal((await output({ state_paths: ["~/.qwen"] })).results[0].stdout, "ok\nstored\n");
});

backendTest("Cursor finds its stored login", async (world, backend) => {
  world.write(join(world.home, ".config/cursor/auth.json"), '{"accessToken":"stored"}');
  const steps = [{ sh: "cat $XDG_CONFIG_HOME/cursor/auth.json" }];
  assert.match((await runSteps(world, backend, steps, { profile: { preset: "cursor" } })).results[0].stdout, /stored/);
}, ONE);

Deno.test("each preset is known by its own command and package", () => {
  for (const preset of PRESETS) {
    assert.equal(presetOfCommand(`/usr/bin/${preset.command}`, preset.args), preset);
    if (!preset.npm) continue;
    assert.match(preset.npm.version, /^\d+\.\d+\.\d+$/);
    assert.equal(presetOfCommand("npx", ["-y", `${preset.npm.name}@latest`, ...preset.args]), preset);
  }
});

backendTest("settings with comments, a byte-order mark and CRLF take our changes", async (world, backend) => {
  const text = '\uFEFF{ // mine\r\n"proxy": "http://host//*x*/", /* "a": 1, */ "advanced": { "kept": true } }\r\n';
  world.write(join(world.home, ".gemini/settings.json"), text);
  const profile = { preset: "gemini", mcp_servers: [{ name: "any", command: "true" }] };
  const { results } = await runSteps(world, backend, [{ sh: "cat $GEMINI_CLI_HOME/.gemini/settings.json" }], {
    profile,
  });
  const advanced = { kept: true, ignoreLocalEnv: true };
  assert.deepEqual(JSON.parse(results[0].stdout), { proxy: "http://host//*x*/", advanced });
}, { ...ONE, runtimes: ["binary", "deno"] });
