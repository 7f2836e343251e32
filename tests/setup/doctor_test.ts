import assert from "node:assert/strict";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { cliTest, scriptedAgent } from "../support/cli.ts";
import { realAgentTest } from "../support/real_agents.ts";

const about = ({ findings }, name) => findings.find((finding) => finding.name === name);

cliTest("init writes a private starter that doctor accepts, and never overwrites", async (world) => {
  const file = join(world.home, ".morph/config.yaml");
  assert.deepEqual((await world.run(["init", "--json"])).json, { file });
  assert.equal(statSync(file).mode & 0o777, 0o600);
  assert.equal(about((await world.run(["doctor", "--json"])).json, file).message, "valid");

  const uncommented = world.read(file).replaceAll(/^( *)# (?=\w+:| )/gm, "$1");
  world.config(uncommented);
  const { json } = await world.run(["doctor", "--json"], { env: { GITHUB_TOKEN: "a-dummy-token" } });
  assert.deepEqual([about(json, file).status, about(json, "github").status], ["ok", "ok"]);

  const again = await world.run(["init"]);
  assert.deepEqual([again.code, world.read(file)], [1, uncommented]);
  assert.match(again.stderr, /exists already/);
  assert.match((await world.run(["init", "--config", "."])).stderr, /it is a folder/);
  assert.match((await world.run(["init", "--config", join(file, "inner.yaml")])).stderr, /a file is in the way/);
});

cliTest("doctor starts each agent, shows what it can reach, and gives each problem's fix", async (world) => {
  world.write(".env", "KEY=decoy");
  world.write(".git/config", "");
  world.config({
    acp: {
      agents: [
        { ...scriptedAgent("hello"), read_roots: [".", world.outside], deny_paths: [".env"] },
        { name: "missing", command: "no-such-agent" },
        { name: "mute", command: "true" },
        { name: "retired", command: "no-such-agent", enable: false },
      ],
    },
    secrets: { allow_profiles: ["api"] },
    auth_profiles: {
      api: { credential: { secret: "${API_KEY}" }, allow: { url_prefixes: ["https://a.example"], methods: ["GET"] } },
    },
  });
  const { code, json } = await world.run(["doctor", "--json"]);
  assert.deepEqual([code, json.ok, about(json, "retired")], [1, false, undefined]);
  const { status, agent: { reach } } = about(json, "scripted");
  assert.deepEqual([status, reach.write, reach.read], ["ok", [world.project], [world.outside]]);
  assert.deepEqual(reach.hidden, [join(world.project, ".env")]);
  assert.ok(reach.protected.includes(join(world.project, ".git/hooks")));
  assert.match(about(json, "missing").message, /"no-such-agent" not found; install it/);
  assert.match(about(json, "mute").message, /exited with status 0\nCheck that its command and args/);
  assert.equal(about(json, "mute").agent.error_code, "agent_crashed");
  assert.match(about(json, "api").message, /API_KEY is not set; export it/);

  const one = await world.run(["doctor", "--agent", "scripted"], { env: { API_KEY: "a-dummy-key" } });
  assert.equal(one.code, 0);
  assert.ok(one.stdout.includes(`writes: ${world.project}, and a private folder`), one.stdout);
  assert.deepEqual(readdirSync(world.tmp), []);
});

cliTest("doctor works in the home folder, and reports a config that does not load", async (world) => {
  world.config({ acp: { agents: [scriptedAgent("hello")] } });
  const atHome = await world.run(["doctor", "--json"], { cwd: world.home });
  assert.equal(atHome.code, 0);
  assert.match(about(atHome.json, "scripted").agent.reach.write.join(), /\/your-project-\w+$/);

  world.config("sandbx: off");
  const { code, stdout } = await world.run(["doctor"]);
  assert.equal(code, 2);
  assert.match(stdout, /^problem config .*did you mean "sandbox"/);
});

realAgentTest("doctor tells a signed-in agent from one that is not", async (world, { agent, model }) => {
  const check = async (env) => about((await world.run(["doctor", "--agent", agent, "--json"], { env })).json, agent);
  assert.equal((await check({})).agent.signed_in, "yes");
  const { status, message } = await check({ ANTHROPIC_API_KEY: "" });
  assert.deepEqual([status, model.conversations], ["problem", []]);
  assert.match(message, /set ANTHROPIC_API_KEY/);
}, { agents: ["claude"] });
