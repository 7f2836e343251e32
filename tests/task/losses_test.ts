import assert from "node:assert/strict";
import { join } from "node:path";
import { BINARY_ONLY, runBatch, setUpBatch, shellAgent, waitFor } from "../batch/support.ts";
import { apiConfig, KEY } from "../broker/api.ts";
import { makeRepository, WORKING } from "../sandbox/support.ts";
import { cliTest, until } from "../support/cli.ts";

const IN_NAMESPACE = { ...BINARY_ONLY, ignore: !WORKING.includes("bubblewrap") };
const under = (world, ...options) => ["bwrap", "--dev-bind", "/", "/", ...options, ...world.command];
const SPAWN = ["acp", "spawn", "--agent", "sh", "--json"];

cliTest("with no room for the patch, the answer and the patch are still printed, and the copy stays", async (world) => {
  makeRepository(world);
  world.config({ acp: { agents: [shellAgent("sh")] } });
  const command = under(world, "--size", "4096", "--tmpfs", join(world.home, ".morph/patches"));
  const { code, json } = await world.run([...SPAWN, "--worktree", "seq 5000 > made; echo answer"], { command });
  assert.deepEqual([code, json.error_code, json.output], [1, "internal_error", "answer\n"]);
  assert.match(json.error, /Cannot save the patch.*free some space/);
  assert.match(json.patch, /^\+5000$/m);
  assert.ok(world.exists(join(json.worktree.kept, "made")));
}, IN_NAMESPACE);

cliTest("a result that --out has no room for is printed", async (world) => {
  const args = [...setUpBatch(world, { a: "seq 5000" }), "--out", join(world.outside, "results.jsonl")];
  const { code, json, stderr } = await world.run(args, {
    command: under(world, "--size", "8192", "--tmpfs", world.outside),
  });
  assert.deepEqual([code, json.id, json.status, json.output.endsWith("\n5000\n")], [1, "a", "done", true]);
  assert.match(stderr, /Cannot write results.*free some space/);
}, IN_NAMESPACE);

cliTest("--resume adds to --events, past a line that a kill cut short", async (world) => {
  const flags = ["--resume", "--events", "events.jsonl"];
  await runBatch(world, { a: "true" }, flags);
  const before = `${world.read("events.jsonl")}{"time":1`;
  world.write("events.jsonl", before);
  await runBatch(world, { a: "true", b: "true" }, flags);
  const after = world.read("events.jsonl");
  assert.ok(after.startsWith(`${before}\n`));
  assert.equal(JSON.parse(after.trimEnd().split("\n").at(-1)).batch_id, "b");
}, BINARY_ONLY);

cliTest("--events - makes no file, and /dev/stderr keeps the log that it goes to", async (world) => {
  for (
    const args of [setUpBatch(world, { a: "true" }), [...SPAWN, "true"], ["acp", "chat", "-a", "sh"], ["mcp"], [
      "run",
      "Go",
    ]]
  ) {
    const { code, stderr } = await world.run([...args, "--events", "-"]);
    assert.deepEqual([code, /stdout is for the result/.test(stderr), world.exists("-")], [2, true, false], stderr);
  }
  world.write("log", "earlier\n");
  await world.run([...SPAWN, "--events", "/dev/stderr", "true"], {
    command: ["sh", "-c", '"$@" 2>>log', "sh", ...world.command],
  });
  assert.match(world.read("log"), /^earlier\n.*"type":"start"/);
}, BINARY_ONLY);

cliTest("a result's usage is that of all its attempts", async (world) => {
  const { results: { a } } = await runBatch(world, { a: { task: "echo prose", output_schema: "label" } }, [
    "--retries",
    "2",
  ]);
  assert.deepEqual([a.attempts, a.usage.cost.amount, a.usage.total_tokens], [3, 0.75, 3600]);
}, BINARY_ONLY);

cliTest("the notice about a killed task's copy holds no secret", async (world) => {
  makeRepository(world);
  world.config({ ...apiConfig("http://127.0.0.1:1"), acp: { agents: [shellAgent("sh")] } });
  world.env.API_KEY = KEY;
  const task = `: ${KEY}; echo work > made; echo started; ${waitFor("never")}`;
  const { child, done } = world.start([...SPAWN, "--worktree", "--events", "../events", task]);
  await until(() => world.exists("../events") && world.read("../events").includes("started"));
  child.kill("SIGKILL");
  await done;
  const { stderr } = await world.run([...SPAWN, "--worktree", "true"]);
  assert.deepEqual(
    [/A killed run left changes for ": .*echo work/.test(stderr), stderr.includes(KEY)],
    [true, false],
    stderr,
  );
}, BINARY_ONLY);

cliTest("with no /proc, what needs it says so, and the rest works", async (world) => {
  world.config({ acp: { agents: [shellAgent("sh")] } });
  const command = under(world, "--tmpfs", "/proc");
  const { json } = await world.run([...SPAWN, "echo hi"], { command });
  assert.deepEqual([json.error_code, /it needs \/proc/.test(json.error)], ["sandbox_unavailable", true], json.error);
  assert.equal((await world.run([...SPAWN, "--sandbox", "off", "echo hi"], { command })).json.output, "hi\n");
  assert.equal((await world.run(["skills", "install", "--yes"], { command })).code, 0);
  assert.equal((await world.run(["skills", "list", "--json"], { command })).json.skills.length, 3);
}, IN_NAMESPACE);

cliTest("with no HOME and no account, the error says to set HOME", async (world) => {
  delete world.env.HOME;
  const command = under(world, "--unshare-user", "--uid", "4242");
  for (
    const args of [[...SPAWN, "true"], ["skills", "list"], ["init"], ["doctor"], [
      "--config",
      world.write("c.yaml", ""),
      "tools",
    ]]
  ) {
    const { code, stderr } = await world.run(args, { command });
    assert.deepEqual([code, /^error: Cannot find your home folder.*set HOME[^\n]*\n$/.test(stderr)], [2, true], stderr);
  }
}, { ignore: IN_NAMESPACE.ignore });
