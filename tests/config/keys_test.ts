// Keys that we do not read, and values that cannot be read.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { apiConfig, KEY, startApi } from "../broker/api.ts";
import { BINARY_ONLY, fakeModel, parentModel } from "../run/support.ts";
import { makeRepository } from "../sandbox/support.ts";
import { cliTest, scriptedAgent } from "../support/cli.ts";

const AGENTS = { acp: { agents: [scriptedAgent("hello")] } };
const SPAWN = "acp spawn --agent scripted Go";
const run = (world, line, options) => world.run(line.split(" "), options);

/** One command of each kind, with a config in which each succeeds. */
async function everyCommand(world) {
  const [api, model] = [await startApi(), await fakeModel(world, () => ({ say: "hi" }))];
  world.defer(api.close);
  makeRepository(world);
  world.env.API_KEY = KEY;
  world.write("tasks.jsonl", '{"id":"a","agent":"scripted","task":"Go"}\n');
  const config = { ...AGENTS, ...apiConfig(api.origin), llm: { provider: "ollama", endpoint: model.url, model: "m" } };
  const commands = [
    SPAWN,
    `${SPAWN} --worktree`,
    `acp batch tasks.jsonl --resume --out ${world.outside}/out.jsonl`,
    "acp agents",
    "acp sessions list",
    "skills list",
    `fetch --auth-profile api ${api.origin}/v1/ok`,
    `permissions -- ${SPAWN}`,
    "run Go",
    "tools",
    "mcp",
  ];
  return { config, commands };
}

cliTest("a key that belongs elsewhere or is close to one of ours is refused, with its place", async (world) => {
  for (
    const [text, message] of [
      ["deny_paths: [.env]", /deny_paths: unknown key; it belongs under acp\.agents\[\] or under tools\.read_file/],
      ["Deny-Path: .env", /Deny-Path: unknown key; "deny_paths" belongs under acp\.agents\[\]/],
      ["read_only: true", /read_only: .*`write_roots: \[\]`.*--read-only/],
      ["worktree: true", /pass --worktree/],
      ["sandboxing: landlock", /sandboxing: unknown key; did you mean "sandbox"/],
      ["sandbox_mode: landlock", /did you mean "sandbox"/],
      ["agents: []", /agents: unknown key; it belongs under acp$/m],
      ["allow_profiles: [a]", /it belongs under secrets/],
      ["model: m", /it belongs under llm/],
      ["guard: { deny_paths: [.env] }", /guard\.deny_paths: .*belongs under acp\.agents/],
      ["acp: { sandbox: landlock }", /acp\.sandbox: .*belongs at the top or under acp\.agents/],
      ["acp: { agents: [{ name: a, readOnly: true }] }", /acp\.agents\[0\]\.readOnly: .*write_roots/],
      ["tools: { bash: { confirmation: true } }", /did you mean "confirm"/],
      ["llm: { profiles: { a: { max_steps: 1 } } }", /llm\.profiles\.a\.max_steps: .*belongs at the top/],
    ]
  ) {
    world.config(text);
    const { code, stderr } = await run(world, "acp agents");
    assert.deepEqual([code, message.test(stderr)], [2, true], `${text}: ${stderr}`);
  }
}, BINARY_ONLY);

cliTest("every command and doctor refuse a misplaced key, and name an unknown one", async (world) => {
  const { config, commands } = await everyCommand(world);
  for (const line of [...commands, "doctor"]) {
    world.config({ ...config, deny_paths: [] });
    const refused = await run(world, line);
    assert.deepEqual([refused.code, /deny_paths: unknown/.test(refused.stderr + refused.stdout)], [2, true], line);
    world.config({ ...config, garden: 1, tools: { bash: { colour: 1 } } });
    const { code, stdout, stderr } = await run(world, line);
    const named = (line === "doctor" ? stdout : stderr).match(/\S+(?= is unknown)/g);
    assert.deepEqual([code, named], [0, ['"garden"', '"tools.bash.colour"']], `${line}: ${stderr}`);
    assert.doesNotMatch(stdout, /: valid/);
  }
}, BINARY_ONLY);

const NEWER_GO_CONFIG = `
context_compaction: { enabled: true, trigger_ratio: 0.8 }
chat:
admins: []
slack: { bot_token: "\${secret:slack}" }
llm:
  cache_key_prefix: ""
  image: { provider: "", api_key: "\${secret:image}", options: { openai: {} } }
  profiles:
    spare:
  routes: { main_loop: "", think: spare }
secrets: { aws_secrets_manager: { region: "", profile: "" } }
auth_profiles:
guard: { network: { url_fetch: { resolve_dns: true } }, approvals: }
mcp: []
skills: { store: { url: "" }, load: }
tools:
  coder: { enabled: false, path_extra: [] }
  codemode: { enabled: true }
  tool_search: { enabled: true }
  powershell: { enabled: false, deny_paths: [config.yaml] }
  bash: { rewrite: { enabled: false, binary: "" }, timeout: 7s }
  url_fetch:
timeout: \${UNSET}
`;

cliTest("the Go program's newer keys and empty sections load in silence, however the file was saved", async (world) => {
  const seen = [];
  for (
    const text of [
      NEWER_GO_CONFIG,
      `\ufeff${NEWER_GO_CONFIG.replaceAll("\n", "\r\n")}`,
      Buffer.from(`\ufeff${NEWER_GO_CONFIG}`, "utf16le"),
      NEWER_GO_CONFIG.replaceAll("\n", "\n\n  \n"),
      NEWER_GO_CONFIG.replaceAll(/(?<!{|\w)\w+:/g, (key) => key.toUpperCase()).replace("SPARE", "spare"),
    ]
  ) {
    const { code, stdout, stderr } = await run(world, `tools --json --config ${world.write("c.yaml", text)}`);
    assert.deepEqual([code, stderr], [0, ""]);
    seen.push(stdout);
  }
  assert.match(seen[0], /at most 7s/);
  assert.equal(new Set(seen).size, 1);
}, BINARY_ONLY);

cliTest("an unset variable fails no command that does not use its value", async (world) => {
  const { config, commands } = await everyCommand(world);
  const U = "${UNSET}";
  const allow = { url_prefixes: [U], methods: ["GET", U], follow_redirects: U };
  const spare = {
    byName: { credential: { secret_ref: U }, allow: { url_prefixes: U, methods: U } },
    byAlias: { credential: { secret_ref: "alias" }, allow, bindings: { url_fetch: { inject: { name: U } } } },
    stored: { credential: { secret: "${secret:abc}" }, allow },
  };
  const unused = {
    ...config,
    acp: { agents: [...config.acp.agents, { name: "spare", command: U, cwd: U, timeout: U, env: { A: U } }] },
    auth_profiles: { ...config.auth_profiles, ...spare },
    secrets: { ...config.secrets, aliases: { alias: U } },
    llm: { ...config.llm, profiles: { spare: { provider: U, endpoint: U, api_key: U, headers: U, temperature: U } } },
    mcp: { servers: U },
  };
  const forLoopAlone = { Max_Steps: U, max_token_budget: U, tool_repeat_limit: U };
  const forTools = {
    workspace_dir: U,
    llm: { provider: U, endpoint: U, model: U, api_key: U, headers: { A: U }, routes: { main_loop: U } },
    tools: { bash: { timeout: U, deny_paths: [U], path_extra: U, enabled: U }, read_file: U, spawn: { max_depth: U } },
  };
  for (const line of [...commands, "doctor --agent scripted"]) {
    const hasTools = /^(run|tools|mcp)/.test(line);
    world.config({ ...unused, ...line !== "run Go" && forLoopAlone, ...!hasTools && forTools });
    const { code, stdout, stderr } = await run(world, line);
    assert.equal(code, 0, `${line}: ${stderr}${stdout}`);
  }
  world.config({ ...unused, ...forLoopAlone, timeout: U, tools: { url_fetch: { max_bytes: U, timeout: U } } });
  assert.match((await run(world, "run --timeout 1m Go")).stderr, /Max_Steps in config .*UNSET is not set/);
  assert.equal((await run(world, `${commands[6]} --max-bytes 9 --timeout 9s`)).stdout, "ok");
}, BINARY_ONLY);

cliTest("a reference to the Go program's keyring is refused by name, and sent nowhere", async (world) => {
  const S = "${secret:abc}";
  await using api = await startApi();
  const agent = (profile) => ({ acp: { agents: [{ ...scriptedAgent("hello"), ...profile }] } });
  const fetch = `fetch --auth-profile api ${api.origin}/v1/ok`;
  world.write("mcp.json", JSON.stringify({ mcpServers: { m: { command: "cat", env: { A: S } } } }));
  for (
    const [config, line, env] of [
      [{ llm: { api_key: S } }, "run Go"],
      [{ llm: { headers: { "X-Key": `Key ${S}` } } }, "run Go"],
      [{ llm: { headers: { api_key: S } } }, "run Go"],
      [{ llm: { profiles: { p: { api_key: S } } } }, "run --profile p Go"],
      [{}, `run --api-key ${S} Go`],
      [{}, "run Go", { MISTER_MORPH_LLM_API_KEY: S }],
      [{ llm: { headers: { a: "b" } } }, "run Go", { MISTER_MORPH_LLM_HEADERS_A: S }],
      [apiConfig(api.origin, { credential: { secret: `user:${S}` } }), fetch],
      [apiConfig(api.origin, { credential: { secret_ref: S } }), fetch],
      [agent({ env: { A: S } }), SPAWN],
      [agent({ args: [S] }), SPAWN],
      [agent({ command: undefined, url: api.origin, headers: { Authorization: S } }), SPAWN],
      [agent({}), `${SPAWN} --mcp-config mcp.json`],
    ]
  ) {
    const model = await parentModel(world, [], config);
    const { code, stderr } = await run(world, line, { env });
    assert.deepEqual([code, model.requests, api.requests], [2, [], []], `${JSON.stringify(config)} ${line}`);
    assert.match(stderr, /\$\{secret:abc\} needs the Go program's keyring/);
  }
}, BINARY_ONLY);

cliTest("a key and headers go only to the endpoint that they were written for", async (world) => {
  const [home, away] = [await fakeModel(world, () => ({ say: "hi" })), await fakeModel(world, () => ({ say: "hi" }))];
  const env = { OPENAI_API_KEY: "standard-key" };
  const account = { api_key: "written-key", headers: { "X-Team": "written-header" }, model: "m" };
  const profiles = {
    away: { endpoint: away.url },
    own: { endpoint: away.url, api_key: "profile-key" },
    same: { endpoint: `${home.url}/v1/` },
    model: { model: "other" },
  };
  const top = { ...account, provider: "openai", endpoint: home.url };
  const both = ["written-header", "written-key"];
  for (
    const [llm, flags, server, expected, variables] of [
      [top, "--profile model", home, both],
      [top, "--profile same", home, both],
      [top, "--profile away", away, []],
      [top, "--profile own", away, ["profile-key"]],
      [top, `--endpoint ${away.url}`, away, []],
      [top, `--endpoint ${away.url} --api-key flag-key`, away, ["flag-key"]],
      [top, `--endpoint ${away.url}`, away, ["variable-key"], { MISTER_MORPH_LLM_API_KEY: "variable-key" }],
      [{ ...top, endpoint: "http://127.0.0.1:1", routes: { main_loop: "away" } }, "--json", away, []],
      [account, "--profile away", away, []],
      [{ model: "m" }, "--profile away", away, []],
      [{ model: "m", endpoint: away.url }, "--json", away, []],
      [{ model: "m" }, "--profile away", away, ["standard-key"], { OPENAI_BASE_URL: away.url }],
      [{ model: "m", endpoint: away.url, api_key: "${OPENAI_API_KEY}" }, "--json", away, ["standard-key"]],
    ]
  ) {
    world.config({ llm: { ...llm, profiles } });
    const before = server.requests.length;
    const { code, stderr } = await run(world, `run ${flags} Go`, { env: { ...env, ...variables } });
    assert.deepEqual([code, server.requests.length], [0, before + 1], stderr);
    const sent = JSON.stringify(server.requests.at(-1).headers).match(/\w+-(key|header)\b/g) ?? [];
    assert.deepEqual(sent.sort(), expected, `${JSON.stringify(llm)} ${flags}`);
  }
}, BINARY_ONLY);
