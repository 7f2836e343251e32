// Choosing a backend, starting programs in it, and ending them.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { cliTest, until } from "../support/cli.ts";
import { backendTest, IS_ROOT, processesWith, refusing, runSteps, scriptedRun, WORKING } from "./support.ts";

const BOTH = { runtimes: ["binary", "deno"] };

/** Steps that leave a daemon of the agent's and one of a terminal's, each in a session of its own and deaf to SIGTERM. */
function daemons(world) {
  const seconds = `90.${Math.floor(Math.random() * 1e9)}`;
  const line = (name) => `(setsid sh -c 'trap "" TERM HUP; touch ${name}; exec sleep ${seconds}' >&- 2>&- &); sleep 80`;
  return {
    steps: [{ daemon: line("own") }, { call: "terminal/create", params: { command: line("terminal") } }],
    areUp: () => world.exists("own") && world.exists("terminal"),
    running: () => processesWith(`sleep ${seconds}`),
  };
}

backendTest("no daemon outlives the run", async (world, backend) => {
  const { steps, running } = daemons(world);
  await runSteps(world, backend, [...steps, { until: "own" }, { until: "terminal" }]);
  assert.deepEqual(running(), []);
}, BOTH);

backendTest("no daemon outlives our being killed", async (world, backend) => {
  const { steps, areUp, running } = daemons(world);
  const { child } = world.start(scriptedRun(world, backend, [...steps, { hang: true }]));
  await until(areUp);
  assert.notDeepEqual(running(), []);
  child.kill("SIGKILL");
  await until(() => running().length === 0);
}, BOTH);

backendTest("the agent has no controlling terminal, and cannot open ours", async (world, backend) => {
  const sh = '(: > /dev/tty) && echo tty-""open; (: > "$(cat terminal-name)") && echo pts-""open; echo all-""tried';
  const inTerminal = async (choice) => {
    const command = world.command;
    world.command = ["sh", "-c", 'tty > terminal-name; exec "$@"', "sh", ...command];
    const { done } = world.startInTerminal(scriptedRun(world, choice, [{ sh }]));
    world.command = command;
    return [...new Set((await done).stdout.match(/(tty|pts|all)-(open|tried)/g))];
  };
  assert.deepEqual(await inTerminal(backend), ["all-tried"]);
  assert.deepEqual(await inTerminal("off"), ["pts-open", "all-tried"]);
});

backendTest("a terminal's variables act on its own command alone", async (world, backend) => {
  const variables = {
    // The loader writes its log wherever the program that it loads can write.
    LD_DEBUG: "libs",
    LD_DEBUG_OUTPUT: join(world.outside, "loader"),
    LD_PRELOAD: "missing.so",
    BUN_BE_BUN: "1",
    BUN_OPTIONS: `--preload ${world.write("preload.js", `Bun.write("${world.outside}/preloaded", "")`)}`,
    DENO_DIR: join(world.outside, "deno"),
  };
  const terminal = (env, ...args) => ({
    terminal: {
      command: "/usr/bin/printenv",
      args,
      env: Object.entries(env).map(([name, value]) => ({ name, value })),
    },
  });
  const { results } = await runSteps(world, backend, [
    terminal(variables, "LD_PRELOAD"),
    terminal({ A: `x\0--bind\0${world.outside}\0${world.outside}` }, "A"),
    terminal({ "A=B": "x" }, "A"),
  ]);
  assert.match(results[0].result.output, /^missing\.so$/m);
  assert.equal(results[0].result.output.match(/cannot be preloaded/g).length, 1);
  assert.match(results[1].error.message, /null character/);
  assert.match(results[2].error.message, /not a name/);
  assert.deepEqual(readdirSync(world.outside), []);
}, BOTH);

backendTest("a path that the agent made is never mounted for a terminal", async (world, backend) => {
  world.write(".git/HEAD", "");
  const mounts = "grep -c /.git/hooks /proc/self/mountinfo";
  const { results } = await runSteps(world, backend, [{ sh: "mkdir .git/hooks" }, { terminal: { command: mounts } }]);
  assert.equal(results[1].result.output, "0\n");
}, { backends: ["bubblewrap"] });

backendTest("--read-only, --read-root and --write-root set the roots", async (world, backend) => {
  for (const folder of [world.project, world.outside]) world.write(join(folder, "file"), "");
  const sh = `for f in file ${world.outside}/file; do cat $f && printf r; (echo -n >> $f) && printf w; printf ,; done`;
  const rights = async (...flags) => (await runSteps(world, backend, [{ sh }], { flags })).results[0].stdout;
  assert.equal(await rights(), "rw,,");
  assert.equal(await rights("--read-only"), "r,,");
  assert.equal(await rights("--read-root", world.outside), "rw,r,");
  assert.equal(await rights("--write-root", world.outside), "r,rw,");
  assert.equal(await rights("--write-root", "../outside/file", "--write-root", "."), "rw,rw,");
});

backendTest("a root that takes in HOME must be spelled out", async (world, backend) => {
  const { code, json } = await world.run(scriptedRun(world, backend, []), { cwd: world.home });
  assert.deepEqual([code, json.error_code], [2, "invalid_request"]);
  assert.match(json.error, /whole home folder/);
}, { backends: ["bubblewrap"] });

const hasBoth = { runtimes: ["binary"], ignore: WORKING.length < 2 };

cliTest("auto takes bubblewrap where it works, else Landlock, and never the project's", async (world) => {
  const fake = (folder) => world.write(join(folder, "bwrap"), "#!/bin/sh\necho no namespaces; exit 1", { mode: 0o755 });
  const run = async (choice, PATH) =>
    (await world.run(scriptedRun(world, choice, [{ say: "hi" }]), { env: { PATH } })).json;
  [world.project, world.outside].forEach(fake);
  assert.equal((await run("auto", `${world.project}:${world.env.PATH}`)).sandbox, "bubblewrap");
  assert.equal((await run("auto", world.outside)).sandbox, "landlock");
  assert.match((await run("bubblewrap", world.outside)).error, /no namespaces/);
  assert.match((await run("seatbelt", world.outside)).error, /does not run on linux/);
}, hasBoth);

cliTest("with no backend the agent does not start, unless the sandbox is off", async (world) => {
  const LANDLOCK_CREATE_RULESET = 444;
  const command = refusing(world, LANDLOCK_CREATE_RULESET, "--setenv PATH /nowhere");
  const run = (choice) => world.run(scriptedRun(world, choice, [{ sh: ": > ran" }]), { command });
  const { code, json } = await run("auto");
  assert.deepEqual([code, json.error_code, world.exists("ran")], [1, "sandbox_unavailable", false]);
  assert.match(json.error, /install the package bubblewrap.*Linux 5\.13.*--sandbox off/);
  assert.deepEqual([(await run("off")).json.sandbox, world.exists("ran")], ["off", true]);
}, hasBoth);

backendTest("root's agent cannot read the system's password hashes or private keys", async (world, backend) => {
  const shadow = world.write(join(world.outside, "shadow"), "daemon:*:1::::::\nuser:$y$decoy:1::::::\n");
  const key = world.write(join(world.outside, "private/key"), "decoy");
  const decoys = ["--bind", shadow, "/etc/shadow", "--bind", dirname(key), "/etc/ssl/private"];
  const command = ["bwrap", "--dev-bind", "/", "/", ...decoys, ...world.command];
  const steps = [{ sh: "cat /etc/shadow /etc/ssl/private/key | grep -c decoy" }];
  const seen = async (choice) => (await runSteps(world, choice, steps, { command })).results[0].stdout;
  assert.deepEqual([await seen(backend), await seen("off")], ["0\n", "2\n"]);
}, { ignore: !IS_ROOT || !WORKING.includes("bubblewrap") });

backendTest("root's agent cannot read a key that arrives during the run", async (world, backend) => {
  const command = ["bwrap", "--dev-bind", "/", "/", "--bind", world.outside, "/etc/ssl/private", ...world.command];
  const steps = [{ sh: "touch started" }, { until: "arrived" }, { sh: "cat /etc/ssl/private/key" }];
  const running = runSteps(world, backend, steps, { command });
  await until(() => world.exists("started"));
  for (const file of [join(world.outside, "key"), "arrived"]) world.write(file, "decoy");
  assert.equal((await running).results.at(-1).stdout, "");
}, { ignore: !IS_ROOT || !WORKING.includes("bubblewrap") });
