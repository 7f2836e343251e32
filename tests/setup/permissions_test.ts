import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:https";
import { mkdirSync, readFileSync, readlinkSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { apiConfig, KEY, startApi } from "../broker/api.ts";
import { installSkill, parentModel, withAgents } from "../run/support.ts";
import { makeRepository, shell, WORKING } from "../sandbox/support.ts";
import { cliTest, REPO, scriptedAgent } from "../support/cli.ts";
import { realAgentTest } from "../support/real_agents.ts";

const ONCE = { runtimes: ["binary"] };
const SPAWN = ["acp", "spawn", "--agent", "scripted", "--json"];

const flagsFor = async (world, args) => (await world.run(["permissions", "--json", "--", ...args])).json.flags;
const runUnder = (world, flags, args) =>
  world.run(args, { command: [Deno.execPath(), "run", "--quiet", "--no-prompt", ...flags, join(REPO, "main.ts")] });

/** Runs a command under exactly the flags that are printed for it. It must succeed, and want for nothing. */
async function runLeast(world, ...args) {
  const result = await runUnder(world, await flagsFor(world, args), args);
  assert.equal(result.code, 0, `${args.join(" ")}: ${result.stdout}${result.stderr}`);
  assert.doesNotMatch(result.stdout + result.stderr, /--allow-/);
  return result;
}

for (const backend of ["bubblewrap", "landlock"]) {
  cliTest(`the main job runs under exactly the printed flags [${backend}]`, async (world) => {
    makeRepository(world);
    symlinkSync("../../tracked", join(world.project, ".git/hooks/pre-push"));
    installSkill(world, "notes");
    const path = join(world.project, "made/by callback");
    const steps = [
      { call: "fs/write_text_file", params: { path, content: "x" } },
      { call: "fs/read_text_file", params: { path: join(world.project, "tracked") } },
      { terminal: { command: "rm .git/hooks/pre-push; touch by-terminal" } },
    ];
    world.config({ sandbox: backend, acp: { agents: [scriptedAgent("steps", steps)] } });
    const { json } = await runLeast(world, ...SPAWN, "--events", join(world.outside, "a,b.jsonl"), "Use $notes");
    assert.deepEqual([json.sandbox, world.read(path), world.exists("by-terminal")], [backend, "x", true]);
    assert.equal(JSON.parse(json.output)[1].result.content, "first\n");
    assert.equal(readlinkSync(join(world.project, ".git/hooks/pre-push")), "../../tracked");
  }, { ...ONCE, ignore: Deno.build.os !== "linux" });

  cliTest(
    `git in a subfolder of a linked worktree is given and guarded under those flags [${backend}]`,
    async (world) => {
      makeRepository(world, world.outside);
      shell(world, `git -C ../outside worktree add -q ${world.project}; mkdir sub`);
      const sh = "touch new; git add -A; git commit -qm by-agent; git config alias.x '!true'";
      world.config({ sandbox: backend, acp: { agents: [scriptedAgent("steps", [{ sh }])] } });
      await runLeast(world, ...SPAWN, "--cwd", "sub", "Go");
      assert.equal(shell(world, "git config alias.x || git show --format=%s --name-only"), "by-agent\n\nsub/new\n");
    },
    { ...ONCE, ignore: Deno.build.os !== "linux" },
  );
}

cliTest("under those flags Deno itself refuses a read outside them, and allows one inside", async (world) => {
  world.config({ acp: { agents: [scriptedAgent("hello")] } });
  const flags = await flagsFor(world, [...SPAWN, "Go"]);
  assert.deepEqual(
    flags.map((flag) => flag.split("=")[0]),
    ["read", "write", "env", "run", "sys"].map((name) => `--allow-${name}`),
  );
  const withSchema = (file) => runUnder(world, flags, [...SPAWN, "--output-schema", world.write(file, "{}"), "Go"]);
  assert.equal((await withSchema("schema.json")).json.error_code, "schema_mismatch");
  for (const file of [join(world.outside, "schema.json"), join(world.home, ".ssh/schema.json")]) {
    const { json, stderr } = await withSchema(file);
    assert.equal(json.status, "failed");
    assert.ok(stderr.includes(`Requires read access to "${file}", run again with the --allow-read flag`), stderr);
  }
}, ONCE);

cliTest("each missing permission fails with a message that names its flag", async (world) => {
  world.config({ acp: { agents: [scriptedAgent("hello")] } });
  const flags = await flagsFor(world, [...SPAWN, "Go"]);
  for (const missing of flags) {
    const { code, stderr } = await runUnder(world, flags.filter((flag) => flag !== missing), [...SPAWN, "Go"]);
    assert.notEqual(code, 0);
    assert.match(stderr, new RegExp(`^error: .*${missing.split("=")[0]} flag.*\n$`));
  }
}, ONCE);

cliTest("a host's address that --allow-net leaves out is named, with the flag", async (world) => {
  await using api = await startApi();
  const origin = api.origin.replace("127.0.0.1", "localhost");
  world.config(apiConfig(origin));
  world.env.API_KEY = KEY;
  const args = ["fetch", "--auth-profile", "api", `${origin}/v1/echo`];
  const flags = (await flagsFor(world, args)).filter((flag) => flag !== "--allow-net");
  const refused = await runUnder(world, [...flags, "--allow-net=localhost"], args);
  assert.match(refused.stderr, /^error: Cannot fetch .*(127\.0\.0\.1|::1).*--allow-net flag.*\n$/);
  assert.equal((await runUnder(world, [...flags, "--allow-net=localhost,127.0.0.1,[::1]"], args)).code, 0);
}, ONCE);

cliTest("a run that cannot see git's settings is refused, since they say what to protect", async (world) => {
  world.config({ acp: { agents: [scriptedAgent("hello")] } });
  const [read, ...rest] = await flagsFor(world, [...SPAWN, "Go"]);
  const { json } = await runUnder(world, [read.replace(`,${world.home}/.gitconfig`, ""), ...rest], [...SPAWN, "Go"]);
  assert.equal(json.error_code, "sandbox_unavailable");
  assert.match(json.error, /\.gitconfig.*--allow-read/);
}, ONCE);

cliTest("a link that Deno's flags hide from us never uncovers a hidden file", async (world) => {
  const [link, secret] = [join(world.outside, "link"), world.write("secret", "decoy")];
  symlinkSync(world.project, link);
  const config = world.write("config.yaml", "");
  const agent = scriptedAgent("steps", [{ sh: "cat config.yaml secret" }]);
  const cases = [
    { file: join(link, "config.yaml"), hidden: secret, granted: `${link}/config.yaml` },
    { file: config, hidden: join(link, "secret"), granted: world.project },
  ];
  for (const { file, hidden, granted } of cases) {
    world.write(config, JSON.stringify({ acp: { agents: [{ ...agent, deny_paths: [hidden] }] } }));
    const args = ["--config", file, ...SPAWN, "Go"];
    const [read, ...rest] = await flagsFor(world, args);
    assert.equal(JSON.parse((await runUnder(world, [read, ...rest], args)).json.output)[0].stdout, "");
    const { json } = await runUnder(world, [read.replace(link, granted), ...rest], args);
    assert.equal(json.error_code, "sandbox_unavailable", json.output);
    assert.match(json.error, /link\/(config.yaml|secret).*--allow-read/);
  }
}, { ...ONCE, ignore: !WORKING.includes("bubblewrap") });

cliTest("flags are printed for doctor in the home folder, and for init with a new file", async (world) => {
  world.config({ acp: { agents: [scriptedAgent("hello")] } });
  await runLeast(world, "init", "--config", "new/config.yaml");
  assert.ok(world.exists("new/config.yaml"));
  world.project = world.home;
  assert.match((await runLeast(world, "doctor")).stdout, /agent scripted: it starts/);
}, ONCE);

cliTest("https with a certificate authority of the user's own works under the printed flags", async (world) => {
  const make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=api -keyout key -out cert";
  const extensions = "-addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE";
  execFileSync("openssl", `${make} ${extensions}`.split(" "), { cwd: world.project, stdio: "ignore" });
  const server = createServer({ key: world.read("key"), cert: world.read("cert") }, (_, reply) => reply.end("pong"));
  await once(server.listen(0, "127.0.0.1"), "listening");
  world.cleanups.push(() => server.close());
  const origin = `https://localhost:${server.address().port}`;
  world.config(apiConfig(origin));
  Object.assign(world.env, { API_KEY: KEY, NODE_EXTRA_CA_CERTS: join(world.project, "cert") });
  assert.equal((await runLeast(world, "fetch", "--auth-profile", "api", `${origin}/v1`)).stdout, "pong");
}, ONCE);

cliTest("the printed line is fit for a shell, whatever the paths hold", async (world) => {
  const folder = join(world.outside, "it's 日本語, $HOME");
  mkdirSync(folder);
  const args = ["skills", "new", "notes", "--dest", folder];
  const { stdout } = await world.run(["permissions", "--", ...args]);
  const command = ["sh", world.write("run.sh", `'${Deno.execPath()}' run ${stdout.trim()} '${REPO}/main.ts' "$@"`)];
  const { stderr } = await world.run(args, { command });
  assert.ok(world.exists(join(folder, "notes/SKILL.md")), stderr);
}, ONCE);

cliTest("the other commands run under their printed flags", async (world) => {
  makeRepository(world);
  await runLeast(world, "init");
  await using api = await startApi();
  const agent = scriptedAgent("steps", [{ sh: "touch made" }]);
  const model = await parentModel(world, [], { ...apiConfig(api.origin), ...withAgents(agent) });
  world.env.API_KEY = KEY;
  model.follow([
    {
      calls: [{ tool: "bash", args: { cmd: "touch by-bash" } }, {
        tool: "acp_spawn",
        args: { agent: "scripted", task: "Go" },
      }],
    },
    { say: "Done" },
  ]);
  world.write(join(world.outside, "notes/SKILL.md"), "---\nname: notes\ndescription: For notes\n---\nBody\n");
  world.write(join(world.outside, "tasks.jsonl"), '{"id":"a","agent":"scripted","task":"Go"}\n');
  const lines = [
    "skills install ../outside/notes --yes",
    "skills list",
    "skills lint",
    "skills verify",
    "skills sync --yes",
    "acp batch ../outside/tasks.jsonl --worktree --out ../outside/results.jsonl",
    "acp agents",
    "acp sessions list",
    "doctor",
    "tools",
    "run Go",
    `fetch --auth-profile api ${api.origin}/v1/echo -o ../outside/body`,
  ];
  for (const line of lines) await runLeast(world, ...line.split(" "));
  assert.deepEqual([world.exists("by-bash"), world.exists("made")], [true, true]);
  assert.deepEqual(await flagsFor(world, ["skills", "list"]), [
    `--allow-read=${world.home}/.morph/config.yaml,${world.home}/.morph/skills`,
    "--allow-env",
    "--allow-sys=gid,homedir,hostname,uid",
  ]);
}, ONCE);

realAgentTest("a real agent, with its settings, runs under the printed flags", async (world, { agent, model }) => {
  world.write(join(world.home, ".claude/commands/greet.md"), "Greet");
  model.follow([{ shell: "touch made" }, { say: "Done" }]);
  await runLeast(world, "acp", "spawn", "--agent", agent, "--session", "one", "Go");
  assert.ok(world.exists("made"));
}, { agents: ["claude"] });

Deno.test("no task grants all permissions", () => {
  const { tasks } = JSON.parse(readFileSync(join(REPO, "deno.json"), "utf8"));
  assert.deepEqual(Object.values(tasks).filter((line) => / (-A|--allow-all)\b/.test(line)), []);
});
