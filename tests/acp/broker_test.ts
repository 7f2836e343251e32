import assert from "node:assert/strict";
import { join } from "node:path";
import { apiConfig, KEY, startApi } from "../broker/api.ts";
import { cliTest } from "../support/cli.ts";
import { spawnScript, toolCall } from "../support/wire.ts";

const TAKES_HTTP = {
  initialize: [[{ reply: { protocolVersion: 1, agentCapabilities: { mcpCapabilities: { http: true } } } }]],
};
const env = { API_KEY: KEY };
const addSkill = (world) =>
  world.write(
    join(world.home, ".morph/skills/billing/SKILL.md"),
    "---\ndescription: Bills\nauth_profiles: [api]\n---\n",
  );

cliTest("a delegate whose skill declares an allowed profile gets url_fetch, for that run alone", async (world) => {
  await using api = await startApi();
  addSkill(world);
  const calls = ["/v1/echo", "/admin"].map((path) => ({ urlFetch: { url: api.origin + path, auth_profile: "api" } }));
  const { json, sent } = await spawnScript(world, { ...TAKES_HTTP, "session/prompt": [calls] }, {
    config: apiConfig(api.origin),
    env,
    flags: ["--events", "events"],
  });
  assert.deepEqual(api.requests.map(({ url, headers }) => [url, headers.authorization]), [[
    "/v1/echo",
    `Bearer ${KEY}`,
  ]]);
  assert.match(json.output, /\[redacted\]/);
  assert.deepEqual(json.denied.map(({ action, target }) => [action, target]), [["fetch", `${api.origin}/admin`]]);
  assert.match(world.read("events"), /"type":"fetch","profile":"api","method":"GET","url":"[^"]+echo","status":200/);
  await assert.rejects(fetch(sent("session/new")[0].mcpServers[0].url));
});

cliTest("url_fetch needs the config's leave, and a skill or the flag", async (world) => {
  const config = apiConfig("http://127.0.0.1:1");
  const servers = async (options) =>
    (await spawnScript(world, TAKES_HTTP, { config, env, ...options })).sent("session/new")[0].mcpServers.length;
  assert.deepEqual([await servers(), await servers({ flags: ["--auth-profile", "api"] })], [0, 1]);
  addSkill(world);
  assert.equal(await servers({ config: { ...config, secrets: {} } }), 0);
  const unable = await spawnScript(world, {}, { config, env });
  assert.deepEqual([unable.json.status, /Cannot give the agent url_fetch/.test(unable.stderr)], ["done", true]);
  const named = await spawnScript(world, {}, { config, env, task: "Use $billing" });
  assert.deepEqual([named.json.status, /it can run mistermorph fetch/.test(named.stderr)], ["done", true]);
});

cliTest("a secret that an agent or a task holds reaches no prompt, envelope, event or session", async (world) => {
  const [head, tail] = [KEY.slice(0, 9), KEY.slice(9)];
  const steps = [{ say: `It is ${head}` }, toolCall({ title: KEY }), { say: `${tail}, yes` }, { log: KEY }, {
    exit: 1,
  }];
  const { json, stdout, stderr, sent } = await spawnScript(world, steps, {
    config: apiConfig("http://127.0.0.1:1"),
    env,
    task: `Try ${KEY}`,
    flags: ["--events", "events", "--session", "s", "--observe-profile", "long_shell"],
  });
  assert.deepEqual([json.output, sent("session/prompt")[0].prompt.at(-1).text], [
    "It is [redacted], yes",
    "Try [redacted]",
  ]);
  const written = [
    stdout,
    stderr,
    world.read("events"),
    world.read(join(world.home, ".morph/acp_sessions/s/session.json")),
  ].join();
  assert.deepEqual([head, tail].filter((part) => written.includes(part)), []);
});

cliTest("no profile key can hand a secret to the agent", async (world) => {
  const options = { config: apiConfig("http://127.0.0.1:1"), env: { ...env, OTHER: "fine" } };
  const profile = { inherit_env: ["API_KEY", "OTHER"], env: { COPY: "key=${API_KEY}" } };
  await spawnScript(world, [{ sh: "env >seen" }], { ...options, profile });
  assert.deepEqual([world.read("seen").includes(KEY), world.read("seen").includes("OTHER=fine")], [false, true]);
  const { code, methods } = await spawnScript(world, [], {
    ...options,
    profile: { mcp_servers: [{ name: "m", command: "cat", env: { K: "${API_KEY}" } }] },
  });
  assert.deepEqual([code, methods], [2, []]);
});
