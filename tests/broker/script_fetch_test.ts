// A script in a sandbox runs `mistermorph fetch`.
import assert from "node:assert/strict";
import { once } from "node:events";
import { copyFileSync, readdirSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { HOSTS, install } from "../packaging/support.ts";
import { BINARY_ONLY, callTools, installSkill, parentModel } from "../run/support.ts";
import { BACKENDS, backendTest } from "../sandbox/support.ts";
import { BINARY, cliTest, until } from "../support/cli.ts";
import { realAgentTest } from "../support/real_agents.ts";
import { reached, setScript, SPAWN, spawnScript } from "../support/wire.ts";
import { apiConfig, KEY, startApi } from "./api.ts";

const env = { API_KEY: KEY };
const FETCH = "mistermorph fetch --auth-profile api";

/** Installs the skill `bill` with this script, and gives the command that runs it. */
function skillWith(world, script) {
  const folder = join(installSkill(world, "bill", "auth_profiles: [api]"), "..");
  return `sh ${world.write(join(folder, "scripts/call.sh"), script)}`;
}

const keysSent = ({ requests }) => requests.map(({ headers }) => headers.authorization);

backendTest("a skill's script gets the granted profile alone, and never its key", async (world, backend) => {
  await using api = await startApi();
  const config = apiConfig(api.origin);
  config.auth_profiles.other = config.auth_profiles.api;
  config.secrets.allow_profiles.push("other");
  const run = skillWith(
    world,
    `${FETCH} ${api.origin}/v1/padded; echo " $?"
    mistermorph fetch --auth-profile other ${api.origin}/v1/ok; echo $?
    ${FETCH} ${api.origin}/admin; echo $?
    env; cat "$(command -v mistermorph)"`,
  );
  const flags = ["--sandbox", backend, "--events", "events"];
  const steps = [{ sh: `${run} >seen 2>&1` }, { terminal: { command: `${FETCH} ${api.origin}/v1/ok >got` } }, {
    say: "Done",
  }];
  // This agent takes no MCP server over HTTP.
  const { json } = await spawnScript(world, steps, { config, env, flags, task: "Use $bill" });
  assert.deepEqual([json.error, json.sandbox, world.read("got")], ["", backend, "ok"]);
  assert.match(
    world.read("seen"),
    /^0123456789\[redacted\] and more 0\n.*"other": this run has api.*\n1\n.*outside.*\n1\n/,
  );
  assert.ok(!world.read("seen").includes(KEY));
  assert.deepEqual(keysSent(api), [`Bearer ${KEY}`, `Bearer ${KEY}`]);
  assert.deepEqual(json.denied.map(({ target }) => target), [`${api.origin}/v1/ok`, `${api.origin}/admin`]);
  assert.match(world.read("events"), /"type":"fetch","profile":"api","method":"GET","url":"[^"]+padded","status":200/);
  assert.deepEqual(readdirSync(world.tmp), []);
}, { runtimes: ["binary", "deno"] });

backendTest("in the parent's bash, fetch does what it does for the user", async (world, backend) => {
  await using api = await startApi();
  const url = `${api.origin}/v1`;
  const model = await parentModel(world, [], apiConfig(api.origin));
  world.write("sub/body 1.json", '{"name": "日本"}\r\n');
  world.write("sub/large", "0123456789".repeat(100_000));
  const lines = [
    `-X post -H 'Accept: a/b; "c"' -d '$(x) \\ * 日本\n' ${url}/ok`,
    `-d '@body 1.json' --json ${url}/ok`,
    `-d @- ${url}/ok <large`,
    `-d @missing ${url}/ok`,
    `${url}/binary | od -c`,
    `${url}/page`,
    `--raw ${url}/page`,
    `-o new/saved ${url}/gzip && cksum new/saved && rm -r new`,
    `-o saved --json ${url}/binary && cksum saved && rm saved`,
    `-o empty '${url}/say?text=' && cksum empty && rm empty`,
    `-o new/never ${url}/fail; ls`,
    `--json ${url}/fail`,
    `--max-bytes 4 ${url}/padded`,
    `--timeout 100ms ${url}/hang`,
    `-X TRACE ${url}/ok`,
    `--no-such-flag ${url}/ok`,
    "",
  ];
  const script = lines.map((line) => `{ ${FETCH} ${line}\n} 2>&1; echo " exit $?"`).join("\n");
  const run = skillWith(world, `cd sub\n${script}`);
  const sent = () => api.requests.splice(0).map(({ closed: _closed, ...request }) => request);
  const PATH = `${join(BINARY, "..")}:${world.env.PATH}`;
  const outside = await world.run(["-c", run], { command: ["sh"], env: { ...env, PATH } });
  const expected = sent();
  const { results } = await callTools(world, model, [["bash", { cmd: run }]], ["--sandbox", backend], { env });
  assert.deepEqual(outside.stdout.match(/(?<= exit )\d+/g).join(), "0,0,0,2,0,0,0,0,0,0,0,1,1,124,2,2,2");
  assert.equal(JSON.parse(results[0]).stdout, outside.stdout);
  assert.deepEqual(sent(), expected);
});

backendTest("a script's fetch has the script's own files, and the config's limits", async (world, backend) => {
  await using api = await startApi();
  const secret = world.write(join(world.outside, "secret"), "secret");
  const run = skillWith(
    world,
    `ln -s ${secret} link
    for flags in "-d @${secret}" "-d @link" "-o ${world.home}/.morph/skills/bill/SKILL.md" "-o ."; do
      ${FETCH} $flags ${api.origin}/v1/refused; echo $?
    done
    ${FETCH} -o "$TMPDIR/kept" ${api.origin}/v1/ok && ${FETCH} -d "@$TMPDIR/kept" ${api.origin}/v1/ok; echo " $?"
    ${FETCH} --max-bytes 1000 ${api.origin}/v1/padded; echo " $?"
    mistermorph skills list; echo $?`,
  );
  const config = { ...apiConfig(api.origin), tools: { url_fetch: { max_bytes: 5 } } };
  await spawnScript(world, [{ sh: `${run} >seen` }], { config, env, flags: ["--sandbox", backend] });
  assert.equal(world.read("seen"), "2\n2\n1\n1\nok 0\n01234 1\n127\n");
  assert.deepEqual(api.requests.map(({ url, body }) => url + body), ["/v1/ok", "/v1/okok", "/v1/padded"]);
});

backendTest("a script that finds our own binary fares the same, with a grant or none", async (world, backend) => {
  await using api = await startApi();
  const binary = world.write("bin/mistermorph", "", { mode: 0o755 });
  copyFileSync(BINARY, binary);
  const line = `fetch --auth-profile api ${api.origin}/v1/ok`;
  const sh = `{ ${binary} ${line}; echo " $?"; mistermorph ${line}; echo " $?"; mistermorph --version; } >seen 2>&1`;
  const seen = async (...flags) => {
    const options = { config: apiConfig(api.origin), env: { ...env, PATH: `${world.project}/bin:${world.env.PATH}` } };
    await spawnScript(world, [{ sh }], { ...options, flags: ["--sandbox", backend, ...flags] });
    return world.read("seen");
  };
  assert.match(await seen(), /^(error: Cannot use the auth profile "api": this run has none.*\n 1\n){2}\d+\.\d+/);
  assert.deepEqual(api.requests, []);
  assert.match(await seen("--auth-profile", "api"), /^ok 0\nok 0\n\d+\.\d+/);
});

cliTest(
  "the broker takes only its run's token, drops a request whose script ends, and ends with the run",
  async (world) => {
    await using api = await startApi();
    const sh = `cp "$(command -v mistermorph)" copy; ${FETCH} ${api.origin}/v1/hang & touch started
    until [ -e kill ]; do sleep 0.02; done; kill $!; until [ -e end ]; do sleep 0.02; done`;
    setScript(world, [{ sh }], {}, apiConfig(api.origin));
    const { done } = world.start([...SPAWN, "--auth-profile", "api", "Go"], { env, stdio: ["ignore", "pipe", "pipe"] });
    await reached(world, "started");
    await until(() => api.requests.length);
    world.write("kill", "");
    await until(() => api.requests[0].closed);
    const call = (script) =>
      world.run([world.write("call", script), "fetch", "--auth-profile", "api", `${api.origin}/v1/ok`], {
        command: ["bash"],
      });
    assert.equal((await call(world.read("copy"))).stdout, "ok");
    assert.equal((await call(world.read("copy").replace(/[\da-f-]{36}/, "wrong"))).code, 1);
    assert.equal(api.requests.length, 2);
    world.write("end", "");
    await done;
    await assert.rejects(
      once(connect(Number(/127\.0\.0\.1\/(\d+)/.exec(world.read("copy"))[1]), "127.0.0.1"), "connect"),
    );
  },
  BINARY_ONLY,
);

cliTest("acp exec has the fetch that the agent would have", async (world) => {
  await using api = await startApi();
  setScript(world, [], {}, apiConfig(api.origin));
  const line = `acp exec --agent scripted -- ${skillWith(world, `${FETCH} ${api.origin}/v1/ok`)}`;
  const { code, stdout } = await world.run(line.split(" "), { env });
  assert.deepEqual([code, stdout, keysSent(api)], [0, "ok", [`Bearer ${KEY}`]]);
}, BINARY_ONLY);

for (const [host, command] of Object.entries(HOSTS)) {
  cliTest(`a script fetches through the library on ${host}`, async (world) => {
    install(world);
    await using api = await startApi();
    const run = skillWith(world, `${FETCH} -d @- ${api.origin}/v1/ok`);
    setScript(world, [{ sh: `echo sent | ${run} >>seen` }, { say: "Done" }], {}, apiConfig(api.origin));
    const tasks = BACKENDS.map((sandbox) => ({ agent: "scripted", task: "Go", sandbox }));
    const { json } = await world.run(["host.mjs", world.write("tasks.json", JSON.stringify(tasks))], { command, env });
    assert.deepEqual([json.envelopes.map(({ error }) => error), world.read("seen")], [["", ""], "okok"]);
    assert.deepEqual(api.requests.map(({ body }) => body), ["sent\n", "sent\n"]);
  }, BINARY_ONLY);
}

realAgentTest("runs a skill's script that fetches with a profile", async (world, { agent, model }) => {
  await using api = await startApi();
  world.config(apiConfig(api.origin));
  const run = skillWith(world, `${FETCH} ${api.origin}/v1/padded`);
  for (const backend of BACKENDS) {
    model.follow([{ shell: run }]);
    const { json } = await world.run(["acp", "spawn", "-a", agent, "--sandbox", backend, "--json", "Go"], { env });
    assert.match(json.output + json.error, /0123456789\[redacted\] and more/, `${backend}: ${json.output}`);
  }
  assert.deepEqual(keysSent(api), [`Bearer ${KEY}`, `Bearer ${KEY}`]);
});
