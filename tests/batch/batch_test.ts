import assert from "node:assert/strict";
import { readdirSync, statSync } from "node:fs";
import process from "node:process";
import { join } from "node:path";
import { cliTest, until } from "../support/cli.ts";
import { BINARY_ONLY, outcomesIn, resultsIn, runBatch, setUpBatch, waitFor } from "./support.ts";

cliTest("each result is the envelope plus its id, and only a batch that is all done exits 0", async (world) => {
  const mixed = await runBatch(world, { good: "echo one", bad: "echo half; exit 3" });
  assert.equal(mixed.code, 1);
  assert.equal(mixed.stdout, "1 done, 1 failed. The results are in results.jsonl\n");
  assert.match(mixed.stderr, /^\[\d\/2\] failed bad: \S+ The agent exited with status 3 \[agent_crashed\]$/m);
  assert.ok(!mixed.stderr.includes("\x1b") && !mixed.stderr.includes("\r"));
  assert.partialDeepStrictEqual(mixed.results.bad, { status: "failed", output: "half\n" });
  const { json: envelope } = await world.run(["acp", "spawn", "--agent", "sh", "--json", "echo one"]);
  const { task_id, duration_ms, task_hash } = mixed.results.good;
  const added = { version: 1, id: "good", agent: "sh", attempts: 1, task_hash };
  assert.deepEqual(mixed.results.good, { ...envelope, task_id, duration_ms, ...added });
  assert.equal(statSync(join(world.project, "results.jsonl")).mode & 0o777, 0o600);

  const stdin = "- {id: 日本語 の, task: echo こんにちは}";
  const out = "結果 の/all results.jsonl";
  const { code, json } = await world.run(["acp", "batch", "-", "--agent", "sh", "--out", out, "--json"], { stdin });
  assert.equal(code, 0);
  assert.partialDeepStrictEqual(json, { total: 1, done: 1, failed: 0, out, tasks: [{ id: "日本語 の" }] });
  assert.equal(resultsIn(world, out)[0].output, "こんにちは\n");
  assert.deepEqual([readdirSync(world.tmp), readdirSync(join(world.project, "結果 の"))], [[], ["all results.jsonl"]]);
});

cliTest("--jobs tasks run at once and no more, and each result is appended as it finishes", async (world) => {
  const tasks = Object.fromEntries(["a", "b", "c"].map((id) => [id, `touch ${id}.on; ${waitFor(`${id}.go`)}`]));
  tasks.c = `ls *.go; ${tasks.c}`;
  const { done } = world.start([...setUpBatch(world, tasks), "--jobs", "2"]);
  await until(() => world.exists("a.on") && world.exists("b.on"));
  world.write("b.go", "");
  await until(() => world.exists("c.on"));
  assert.deepEqual(outcomesIn(world), ["b:done"]);
  for (const id of ["a", "c"]) world.write(`${id}.go`, "");
  assert.equal((await done).code, 0);
  assert.equal(resultsIn(world).find(({ id }) => id === "c").output, "b.go\n");
}, BINARY_ONLY);

cliTest("a task takes the options of acp spawn, and the flags are its defaults", async (world) => {
  world.write("sub dir/file", "");
  const { results } = await runBatch(world, {
    moved: { task: "pwd", cwd: "sub dir" },
    reads: { task: "touch nope", read_only: true },
    late: { task: "sleep 100", timeout: "300ms" },
    json: { task: `echo '{"risk": 2}'`, output_schema: { type: "object", required: ["risk"] } },
    first: { task: "sleep 0.2; echo 1 > turn", session: "talk" },
    second: { task: "cat turn", session: "talk" },
  }, ["--timeout", "1m", "--events", "events.jsonl"]);
  assert.equal(results.moved.output, `${world.project}/sub dir\n`);
  assert.deepEqual([results.reads.error_code, world.exists("nope")], ["agent_crashed", false]);
  assert.equal(results.late.error_code, "timeout");
  assert.deepEqual(results.json.output, { risk: 2 });
  assert.equal(results.second.output, "1\n");
  const ends = resultsIn(world, "events.jsonl").filter(({ type }) => type === "end");
  assert.deepEqual(ends.map((event) => event.batch_id).sort(), Object.keys(results).sort());
}, BINARY_ONLY);

cliTest("--retries tries a failed task again, and writes one result", async (world) => {
  const tasks = { flaky: "[ -e tried ] || { touch tried; exit 1; }", broken: "echo >> tries; exit 1", fine: "true" };
  const { code, stderr } = await runBatch(world, tasks, ["--retries", "1"]);
  assert.equal(code, 1);
  assert.deepEqual(resultsIn(world).map(({ id, status, attempts }) => [id, status, attempts]).sort(), [
    ["broken", "failed", 2],
    ["fine", "done", 1],
    ["flaky", "done", 2],
  ]);
  assert.equal(world.read("tries"), "\n\n");
  assert.match(stderr, /flaky: Attempt 1 failed \[agent_crashed\]; trying again/);
}, BINARY_ONLY);

cliTest("--fail-fast cancels what runs, and starts no more", async (world) => {
  const tasks = { slow: "touch on; sleep 100", bad: `${waitFor("on")}; exit 1`, never: "touch ran" };
  const { code, stdout } = await runBatch(world, tasks, ["--fail-fast", "--jobs", "2"]);
  assert.deepEqual([code, outcomesIn(world), world.exists("ran")], [1, ["bad:agent_crashed", "slow:cancelled"], false]);
  assert.match(stdout, /^0 done, 2 failed, 1 not started/);
}, BINARY_ONLY);

cliTest("SIGTERM cancels the running tasks, records them and leaves nothing", async (world) => {
  const { child, done } = world.start([...setUpBatch(world, { a: "touch on; sleep 100", b: "true" }), "--jobs", "1"]);
  await until(() => world.exists("on"));
  process.kill(child.pid, "SIGTERM");
  assert.deepEqual([(await done).code, outcomesIn(world), readdirSync(world.tmp)], [143, ["a:cancelled"], []]);
});

cliTest("shards share the tasks out, and keep a session or a comparison together", async (world) => {
  const inSession = { task: "true", session: "talk" };
  const args = setUpBatch(world, { a: "true", b: inSession, c: "true", d: "true", e: inSession });
  const idsIn = async (shard, ...flags) =>
    (await world.run([...args, "--dry-run", "--json", "--shard", shard, ...flags])).json.tasks.map(({ id }) => id);
  assert.deepEqual([await idsIn("1/3"), await idsIn("2/3"), await idsIn("3/3")], [["a", "d"], ["b", "e"], ["c"]]);
  for (const shard of ["0/3", "4/3", "2"]) assert.equal((await world.run([...args, "--shard", shard])).code, 2);
  assert.deepEqual([(await world.run([...args, "--shard", "9/9"])).code, world.read("results.jsonl")], [0, ""]);
  assert.deepEqual([(await world.run([...args, "--shard", "3/3"])).code, outcomesIn(world)], [0, ["c:done"]]);
  setUpBatch(world, { a: "true", b: "true" });
  assert.deepEqual(await idsIn("2/2", "--agents", "sh,twin"), ["b", "b"]);
}, BINARY_ONLY);

cliTest("a terminal shows a live line, and obeys no escape in an id or an error", async (world) => {
  const args = setUpBatch(world, { "x\x1b]0;t\x07": "printf '\\033[5m' >&2; exit 1", waiting: waitFor("seen") });
  const terminal = world.startInTerminal(args);
  await terminal.shows("1/2 · 1 failed · 1 running: waiting");
  world.write("seen", "");
  const { stdout } = await terminal.done;
  assert.match(stdout, /x\\u\{1b\}\]0;t\\u\{7\}: .*\\u\{1b\}\[5m[^]*1 done, 1 failed/);
});

cliTest("a closed stdout and stderr lose no result", async (world) => {
  const { child, done } = world.start([...setUpBatch(world, { a: waitFor("closed"), b: "true" }), "--jobs", "1"]);
  child.stdout.destroy();
  child.stderr.destroy();
  world.write("closed", "");
  assert.deepEqual([(await done).code, outcomesIn(world)], [141, ["a:done", "b:done"]]);
});
