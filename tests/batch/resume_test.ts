import assert from "node:assert/strict";
import { readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { WORKING } from "../sandbox/support.ts";
import { cliTest, until } from "../support/cli.ts";
import { BINARY_ONLY, outcomesIn, resultsIn, runBatch, setUpBatch, waitFor } from "./support.ts";

cliTest("--resume after a kill redoes only what is not done, past a half-written line", async (world) => {
  const tasks = { a: "echo a >> ran", b: "echo b >> ran; [ -e mended ]", c: `touch on; ${waitFor("mended")}` };
  const args = [...setUpBatch(world, tasks), "--jobs", "1"];
  const { child, done } = world.start(args);
  await until(() => world.exists("on"));
  child.kill("SIGKILL");
  await done;
  world.write("results.jsonl", '{"version":1,"id":"c","agent":"sh","status":"done","outp', { flag: "a" });
  const before = world.read("results.jsonl");
  world.write("mended", "");

  const refused = await world.run(args);
  assert.deepEqual([refused.code, world.read("results.jsonl")], [2, before]);
  assert.match(refused.stderr, /it exists. Pass --resume/);

  const { code, stderr } = await world.run([...args, "--resume"]);
  assert.deepEqual([code, outcomesIn(world), world.read("ran")], [0, ["a:done", "b:done", "c:done"], "a\nb\nb\n"]);
  assert.match(stderr, /1 of 3 are already done/);
  assert.equal(world.read("results.jsonl").split("\n")[0], before.split("\n")[0]);
  assert.deepEqual([readdirSync(world.tmp), readdirSync(world.project).filter((name) => name[0] === ".")], [[], []]);
});

cliTest("--resume leaves alone a file that it cannot vouch for", async (world) => {
  await runBatch(world, { a: "true" });
  const good = world.read("results.jsonl");
  const refusals = [
    [good, "echo edited", /task "a" has changed/],
    [good.replace('"version":1', '"version":2'), "true", /line 1 was written by a newer release/],
    [`${good.slice(0, 50)}\n${good}`, "true", /line 1 is not a result/],
    ["my notes", "true", /line 1 is not a result/],
  ];
  for (const [content, task, message] of refusals) {
    world.write("results.jsonl", content);
    const { code, stderr } = await world.run([...setUpBatch(world, { a: task }), "--resume"]);
    assert.deepEqual([code, world.read("results.jsonl")], [2, content]);
    assert.match(stderr, message);
  }
}, BINARY_ONLY);

cliTest("two batches on one results file take turns", async (world) => {
  const args = [...setUpBatch(world, { a: `echo >> ran; ${waitFor("go")}` }), "--resume"];
  const first = world.start(args);
  await until(() => world.exists("ran"));
  const second = world.start(args);
  await until(() => second.output.stderr.includes("Waiting for the batch"));
  world.write("go", "");
  assert.deepEqual([(await first.done).code, (await second.done).code], [0, 0]);
  assert.deepEqual([outcomesIn(world), world.read("ran")], [["a:done"], "\n"]);
}, BINARY_ONLY);

cliTest("results outlive an agent that removes their folder, but follow no link", async (world) => {
  const flags = ["--jobs", "1", "--out", "out/results.jsonl", "--resume"];
  const { code } = await runBatch(world, { a: "true", b: "rm -r out" }, flags);
  assert.deepEqual([code, outcomesIn(world, "out/results.jsonl")], [0, ["a:done", "b:done"]]);
  symlinkSync(world.outside, join(world.project, "link"));
  const linked = await runBatch(world, { c: "rm -r out; mv link out" }, flags);
  assert.deepEqual([linked.code, readdirSync(world.outside)], [1, []]);
  assert.match(linked.stderr, /its folder has become a link/);
}, BINARY_ONLY);

cliTest("a line that an agent adds to the results stops the batch, and is not kept", async (world) => {
  const forge = `line=$(sed 's/"a"/"c"/' results.jsonl); echo "$line" >> results.jsonl`;
  const { code, stderr } = await runBatch(world, { a: "true", b: forge, c: "true" }, ["--jobs", "1"]);
  assert.deepEqual([code, outcomesIn(world)], [1, ["a:done"]]);
  assert.match(stderr, /another program changed it/);
}, BINARY_ONLY);

cliTest("a full disk stops the batch with whole lines, and it can be resumed", async (world) => {
  const args = setUpBatch(world, { a: "echo small", b: "seq 20000", c: "touch ran" });
  const smallDisk = ["bwrap", "--dev-bind", "/", "/", "--size", "32768", "--tmpfs", world.outside];
  const script = `"$@"; code=$?; cp -r ${world.outside}/. ${world.project}; exit $code`;
  const { code, stderr } = await world.run([...args, "--jobs", "1", "--out", join(world.outside, "results.jsonl")], {
    command: [...smallDisk, "sh", "-c", script, "sh", ...world.command],
  });
  assert.deepEqual([code, outcomesIn(world), world.exists("ran")], [1, ["a:done"], false]);
  assert.match(stderr, /^error: Cannot write results to .*no space left/im);
  assert.ok(world.read("results.jsonl").endsWith("}\n"));
  assert.equal((await world.run([...args, "--resume"])).code, 0);
  assert.match(resultsIn(world).find(({ id }) => id === "b").output, /^1\n[^]*\n20000\n$/);
}, { ignore: !WORKING.includes("bubblewrap") });
