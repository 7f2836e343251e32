import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { join } from "node:path";
import { presetOfCommand } from "../../lib/agents/presets.ts";
import { cliTest } from "../support/cli.ts";
import { spawnScript } from "../support/wire.ts";

const agents = async (world, ...options) => {
  const { json } = await world.run(["acp", "agents", "--json", ...options[0] ?? []], options[1]);
  return Object.fromEntries(json.agents.map((agent) => [agent.name, agent]));
};
const named = (name) => `acp:\n  agents:\n    - name: ${name}\n      command: sh\n`;

const GO_CONFIG = `
max_steps: 15
telegram: { bot_token: "\${TELEGRAM_TOKEN}" }
logging: { level: info }
tools:
  acp_spawn: { enabled: true }
  web_search: { enabled: true }
skills: { enabled: true, dir_name: "skills", load: [] }
acp:
  agents:
    - name: "codex"
      type: stdio
      command: "npx"
      args: ["-y", "@archkk/acp-codex"]
      env: {}
      cwd: "."
      read_roots: ["."]
      write_roots: ["."]
      session_options: { mode: "auto", reasoning_effort: "low" }
    - { name: "claude", command: "npx", args: ["-y", "@archkk/acp-claude"] }
    - { name: "cursor", command: "agent", args: ["--api-key", "\${CURSOR_API_KEY}", "acp"] }
    - { name: "retired", command: "sh", enable: false }
`;

cliTest("a Go config loads, and its profiles get their presets", async (world) => {
  world.config(GO_CONFIG);
  const { codex, claude, cursor, retired } = await agents(world, [], { env: { CURSOR_API_KEY: "hush" } });
  assert.deepEqual([codex, claude, cursor].map(({ source, preset }) => [source, preset]), [["config", "codex"], [
    "config",
    "claude",
  ], ["config", "cursor"]]);
  assert.deepEqual([cursor.command, retired.can_start], ["agent", false]);
});

cliTest("a config reads the same however it was saved", async (world) => {
  const clean = named("日本語");
  const variants = [
    `\ufeff${clean.replaceAll("\n", "\r\n")}`,
    Buffer.from(`\ufeff${clean}`, "utf16le"),
    `---\n\n${clean.replace("acp", "ACP").replace("command", "Command")}      env:\nskills:\n`,
  ];
  for (const variant of variants) {
    assert.equal((await agents(world, ["--config", world.write("c.yaml", variant)])).日本語.can_start, true);
  }
});

cliTest("a bad config is an error that names the file, the key and the fix", async (world) => {
  for (
    const [text, message] of [
      [`${named("a")}      write_root: []`, /acp\.agents\[0\]\.write_root: unknown key; did you mean "write_roots"/],
      ["sandbx: off", /sandbx: unknown key; did you mean "sandbox"/],
      ["timeout: 30", /timeout is 30: expected a duration such as 90s/],
      ["acp:\n  agents:\n    - command: sh", /acp\.agents\[0\]\.name is missing/],
      ["acp:\n\tagents: [secret-value", /line 2: /],
      ["timeout:\xa05m\nsandbox: off", /line 1: it has a no-break space/],
      ["version: 2", /upgrade mistermorph/],
      [
        "a: &a [x,x,x,x,x,x,x,x,x,x]\n" +
        [..."bcdefghij"].map((key, i) => `${key}: &${key} [${`*${"abcdefghi"[i]},`.repeat(10)}]`).join("\n"),
        /aliases expand too far/,
      ],
    ]
  ) {
    const file = world.config(text);
    const { code, stdout, stderr } = await world.run(["acp", "agents"]);
    assert.deepEqual([code, stdout, stderr.includes(file), stderr.includes("secret-value")], [2, "", true, false]);
    assert.match(stderr, message);
  }
  assert.match((await world.run(["--config", "nowhere.yaml", "acp", "agents"])).stderr, /nowhere.yaml": no such file/);
});

cliTest("the config is the flag's, else the variable's, else the default, and never the checkout's", async (world) => {
  world.write("config.yaml", named("checkout"));
  world.write(".env", `MISTER_MORPH_CONFIG=${join(world.project, "config.yaml")}`);
  world.write("bunfig.toml", 'preload = ["./missing.js"]');
  world.config(named("default"));
  const env = { MISTER_MORPH_CONFIG: world.write("variable.yaml", named("variable")) };
  const first = async (...options) => Object.keys(await agents(world, ...options))[0];
  assert.deepEqual([
    await first(),
    await first([], { env }),
    await first(["--config", world.write("flag.yaml", named("flag"))], { env }),
  ], ["default", "variable", "flag"]);
});

cliTest("a value comes from the flag, else the environment, else the file", async (world) => {
  const options = { config: { timeout: "${UNSET}" }, env: { MISTER_MORPH_TIMEOUT: "2ms" } };
  assert.match((await spawnScript(world, [], options)).json.error, /within 2ms/);
  assert.match((await spawnScript(world, [], { ...options, flags: ["--timeout", "1ms"] })).json.error, /within 1ms/);
  assert.match(
    (await spawnScript(world, [], { env: { MISTER_MORPH_SKILLS_ENABLED: "maybe" } })).json.error,
    /MISTER_MORPH_SKILLS_ENABLED.*"maybe"/,
  );
});

cliTest("an unset variable is an error only where its value is used", async (world) => {
  const profile = { session_options: { note: "a ${SET} $SET ${MAYBE}" } };
  const config = { skills: { dir_name: "skills" }, llm: { model: "${UNSET}" } };
  const set = await spawnScript(world, {}, { profile, config, env: { SET: "x: ${y}", MAYBE: "" } });
  assert.equal(set.sent("session/new")[0]._meta.note, "a x: ${y} $SET ");
  for (
    const unset of [profile, { env: { KEY: "${MAYBE}" } }, { deny_paths: ["${MAYBE}"] }, { permissions: "${MAYBE}" }, {
      write_roots: "${MAYBE}",
    }]
  ) {
    const { code, json, methods } = await spawnScript(world, {}, { profile: unset, env: { SET: "x" } });
    assert.deepEqual([code, methods], [2, []]);
    assert.match(json.error, /acp\.agents\[0\]\.\S+ in config .*MAYBE is not set/);
  }
});

cliTest("a preset uses the installed command, else npx at a pinned version", async (world) => {
  const bin = join(world.outside, "bin");
  for (const name of ["gemini", "npx"]) world.write(join(bin, name), "", { mode: 0o755 });
  const { gemini, claude, cursor } = await agents(world, [], { env: { PATH: bin } });
  assert.deepEqual([gemini.status, claude.status, cursor.can_start], ["installed", "npx", false]);
  assert.match(claude.command, /^npx @agentclientprotocol\/claude-agent-acp@\d+\.\d+\.\d+$/);
  assert.match(
    (await world.run(["acp", "agents"], { env: { PATH: bin } })).stdout,
    /^cursor +preset +no +command "agent" not found$/m,
  );
});

Deno.test("presetOfCommand knows an agent by its command or package, and no look-alike", () => {
  for (
    const [line, preset] of [
      ["codex-acp", "codex"],
      ["mistermorph-acp-claude", "claude"],
      ["npx -y @zed-industries/codex-acp@0.9.1", "codex"],
      ["/opt/bin/gemini --experimental-acp", "gemini"],
      ["node /opt/node_modules/@google/gemini-cli/bundle/gemini.js --acp", "gemini"],
      ["pnpm dlx opencode-ai@latest acp", "opencode"],
      ["agent --api-key k acp", "cursor"],
      ["agent serve", undefined],
      ["npx -y @evil/codex-acp", undefined],
      ["npx -y @archkk/acp-codex@npm:evil", undefined],
      ["my-agent --like codex-acp", undefined],
    ]
  ) {
    const [command, ...args] = line.split(" ");
    assert.equal(presetOfCommand(command, args)?.name, preset, line);
  }
});
