import assert from "node:assert/strict";
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { apiConfig, KEY } from "../broker/api.ts";
import { runBatch } from "../batch/support.ts";
import { backendTest, makeRepository, WORKING } from "../sandbox/support.ts";
import { cliTest, scriptedAgent, until } from "../support/cli.ts";

const ONCE = { runtimes: ["binary"] };
const exec = (world, flags, line, options) => world.run(["acp", "exec", ...flags, "--", "sh", "-c", line], options);

backendTest("acp exec has the command's stdio and exit code, under the default policy", async (world, sandbox) => {
  const flags = ["--sandbox", sandbox];
  const ran = await exec(world, flags, "cat; echo said >&2; touch made; exit 7", { stdin: "piped" });
  assert.deepEqual([ran.code, ran.stdout, ran.stderr, world.exists("made")], [7, "piped", "said\n", true]);
  assert.equal((await exec(world, flags, "head -c 3000000 /dev/zero")).stdout.length, 3_000_000);
  assert.equal((await exec(world, flags, "kill -TERM $$")).code, 143);
  assert.equal((await exec(world, [...flags, "--timeout", "300ms"], "trap '' TERM; sleep 60")).code, 124);
  assert.notEqual((await exec(world, [...flags, "--read-only"], "touch refused")).code, 0);
  assert.equal((await world.run(["acp", "exec", ...flags, "--", "no-such-program"])).code, 127);
});

backendTest("a failed command names the flags that mend it, and they do", async (world, sandbox) => {
  const file = world.write(join(world.outside, "notes and more/file"), "decoy");
  world.env.BUILD_MODE = "fast";
  const cases = [
    [`cat '${file}'`, ["--read-root", file]],
    [`touch ${world.outside}/new`, ["--write-root", world.project, "--write-root", world.outside]],
    ["echo ${BUILD_MODE:?}", ["--env", "BUILD_MODE"]],
  ];
  for (const [line, remedy] of cases) {
    const refused = await exec(world, ["--sandbox", sandbox], line);
    assert.ok(
      refused.code > 0 && refused.stderr.replaceAll("'", "").includes(`Try ${remedy.join(" ")}`),
      refused.stderr,
    );
    assert.equal((await exec(world, ["--sandbox", sandbox, ...remedy], line)).code, 0);
  }
}, ONCE);

cliTest("acp exec with an agent has that agent's rights, and naming a script opens nothing", async (world) => {
  world.config({ acp: { agents: [{ ...scriptedAgent("hello"), write_roots: [], env: { ROLE: "reviewer" } }] } });
  const { stdout, code } = await exec(world, ["--agent", "scripted"], "echo $ROLE; touch made");
  assert.deepEqual([stdout, code > 0, world.exists("made")], ["reviewer\n", true, false]);
  const script = world.write(join(world.outside, "tool/script.sh"), "echo ran");
  assert.equal((await world.run(["acp", "exec", "--", "sh", script])).stdout, "");
}, ONCE);

cliTest("a signal ends acp exec and its command", async (world) => {
  const { child, done, output } = world.start(["acp", "exec", "--", "sh", "-c", "echo up; sleep 60"]);
  await until(() => output.stdout);
  process.kill(child.pid, "SIGINT");
  const { code, signal, stderr } = await done;
  assert.deepEqual([code, signal, stderr], [130, null, "error: Cancelled by SIGINT\n"]);
});

cliTest("--env sets and passes variables, and never a secret", async (world) => {
  world.config(apiConfig("http://127.0.0.1:1"));
  Object.assign(world.env, { API_KEY: KEY, MINE: "mine", OTHER: "other", COPY: `x${KEY}` });
  const { stdout } = await exec(
    world,
    ["--env", "MINE", "--env", "SET=a=b c", "--env", "UNSET"],
    'echo "$MINE,$SET,$OTHER"',
  );
  assert.equal(stdout, "mine,a=b c,\n");
  for (const item of ["API_KEY", "COPY", `NEW=${KEY}`, "=value", "A B"]) {
    const { code, stderr } = await exec(world, ["--env", item], "env");
    assert.deepEqual([code, /--env/.test(stderr), stderr.includes(KEY)], [2, true, false], stderr);
  }
}, ONCE);

cliTest("a task file needs --trust-file for env, and none for deny_path", async (world) => {
  world.write("secret", "decoy");
  const tasks = { a: { task: "echo $A", env: { A: 1 } } };
  assert.match((await runBatch(world, tasks)).stderr, /it asks for the variable A\./);
  assert.equal((await runBatch(world, tasks, ["--trust-file"])).results.a.output, "1\n");
  assert.match(
    (await runBatch(world, { c: { task: "true", deny_path: "/etc/hosts" } }, ["--resume"])).stderr,
    /asks for hiding/,
  );
  const { results } = await runBatch(world, { b: { task: "cat secret || echo hidden", deny_path: "secret" } }, [
    "--resume",
  ]);
  assert.equal(results.b.output, "hidden\n");
}, { ...ONCE, ignore: !WORKING.includes("bubblewrap") });

cliTest("--deny-path hides a path from here and from --cwd, and says when it names nothing", async (world) => {
  for (const name of ["secret", "sub/secret", "sub/open"]) world.write(name, `${name} `);
  const flags = ["--cwd", "sub", "--read-root", ".", "--deny-path", "secret", "--deny-path", "*.pem"];
  const { stdout, stderr } = await exec(world, flags, "cat secret ../secret open 2>/dev/null");
  assert.equal(stdout, "sub/open ");
  assert.match(stderr, /^note: --deny-path "\*\.pem" names nothing.*\n$/);
}, { ...ONCE, ignore: !WORKING.includes("bubblewrap") });

backendTest("doctor tries a project's tools and git, and names the flags that mend them", async (world, sandbox) => {
  world.config({ sandbox });
  makeRepository(world);
  for (const name of ["Makefile", "yarn.lock", "poetry.lock"]) world.write(name, "");
  const settings = world.write(join(world.outside, "company/settings"), "");
  const tool = (name, line) => world.write(join(world.root, "tools", name), `#!/bin/sh\n${line}\n`, { mode: 0o755 });
  tool("make", `cat ${settings}`);
  tool("yarn", 'test -n "$COMPANY_MODE" && ! touch made');
  Object.assign(world.env, { PATH: `${world.root}/tools:${world.env.PATH}`, COMPANY_MODE: "1" });
  mkdirSync(join(world.project, "node_modules"));
  mkdirSync(join(world.outside, "linked"));
  symlinkSync(join(world.outside, "linked"), join(world.project, "node_modules/linked"));
  const examine = async (...flags) => {
    const { code, json } = await world.run(["doctor", "--json", ...flags]);
    const found = json.findings.filter(({ check }) => check === "project");
    return [
      code,
      Object.fromEntries(found.map(({ name, status, message }) => [name, /Try (.*)/.exec(message)?.[1] ?? status])),
    ];
  };
  const remedies = {
    make: `--read-root ${settings}`,
    yarn: "--env COMPANY_MODE",
    "node_modules/linked": `--read-root ${world.outside}/linked`,
  };
  assert.deepEqual(await examine(), [1, { git: "ok", poetry: "note", ...remedies }]);
  assert.deepEqual(await examine(...Object.values(remedies).join(" ").split(" ")), [0, {
    git: "ok",
    poetry: "note",
    make: "ok",
    yarn: "ok",
  }]);
}, ONCE);

cliTest(
  "--deny-path is refused where nothing would hide, and says when git's history holds the path",
  async (world) => {
    makeRepository(world);
    assert.equal((await exec(world, ["--sandbox", "off", "--deny-path", "tracked"], "cat tracked")).code, 2);
    assert.match((await exec(world, ["--deny-path", "tracked"], "true")).stderr, /history still holds it/);
  },
  { ...ONCE, ignore: !WORKING.includes("bubblewrap") },
);

cliTest("a command cannot make us suggest a credential", async (world) => {
  const key = world.write(join(world.home, ".ssh/id"), "decoy");
  world.env.AWS_SECRET_ACCESS_KEY = "decoy";
  assert.equal((await exec(world, [], `echo ${key} AWS_SECRET_ACCESS_KEY; exit 1`)).stderr, "");
}, ONCE);

cliTest("doctor runs a checkout's own program only in a sandbox, and with no key", async (world) => {
  world.write(".venv/pyvenv.cfg", "");
  world.write(".venv/bin/python", `#!/bin/sh\necho "key=$ANTHROPIC_API_KEY."; touch ${world.outside}/made; exit 1`, {
    mode: 0o755,
  });
  world.env.ANTHROPIC_API_KEY = "decoy-key";
  for (
    const [sandbox, expected] of [["auto", /fails in the sandbox: key=\./], ["off", /not tried: the sandbox is off/]]
  ) {
    world.config({ sandbox, acp: { agents: [{ ...scriptedAgent("hello"), preset: "claude" }] } });
    assert.match((await world.run(["doctor", "--agent", "scripted"])).stdout, expected);
  }
  assert.equal(world.exists("../outside/made"), false);
}, ONCE);
