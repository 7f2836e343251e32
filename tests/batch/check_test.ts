import assert from "node:assert/strict";
import { join } from "node:path";
import { makeRepository } from "../sandbox/support.ts";
import { cliTest } from "../support/cli.ts";
import { BINARY_ONLY, jsonLines, runBatch, setUpBatch } from "./support.ts";

cliTest("the whole file is checked, and every problem listed, before anything starts", async (world) => {
  const args = setUpBatch(world, {});
  const good = { id: "a", agent: "sh", task: "touch ran" };
  const bad = [
    [{ id: "a" }, 'id "a" is already used by line 1'],
    [{ id: null }, "id is missing"],
    [{ task: " " }, "The task is empty"],
    [{ agent: null }, "agent is missing"],
    [{ agent: "cladue" }, 'Unknown agent "cladue"'],
    [{ timeuot: "1m" }, 'unknown key "timeuot"; did you mean "timeout"'],
    [{ timeout: "soon" }, 'timeout is "soon"'],
    [{ sandbox: "tight" }, 'sandbox is "tight": expected one of'],
    [{ cwd: "nowhere" }, 'Cannot use cwd "nowhere"'],
    [{ output_schema: "missing.json" }, 'Cannot read output schema "missing.json"'],
    [{ worktree: true }, "Cannot use --worktree in"],
  ];
  const lines = [good, ...bad.map(([fields], index) => ({ ...good, id: index, ...fields }))];
  world.write("tasks.jsonl", `${jsonLines(lines)}{"id": "cut`);
  const { code, stdout, stderr } = await world.run(args);
  assert.deepEqual([code, stdout, world.exists("ran"), world.exists("results.jsonl")], [2, "", false, false]);
  for (const [index, [, problem]] of [...bad, [{}, "expected one JSON object"]].entries()) {
    assert.ok(stderr.includes(`line ${index + 2}: ${problem}`), `${problem} in ${stderr}`);
  }
});

cliTest("bad flags are refused, and the task file is never overwritten", async (world) => {
  const args = setUpBatch(world, { a: "true" });
  const before = world.read("tasks.jsonl");
  const refusals = [
    [["--out", "./tasks.jsonl", "--resume"], /must be different/],
    [["--events", "tasks.jsonl"], /must be different/],
    [["--out", "-"], /Name a file/],
    [["--out", world.outside], /not a regular file/],
    [["--jobs", "0"], /expected 1 to 256/],
    [["--agents", "sh,SH"], /different names/],
  ];
  for (const [flags, message] of refusals) {
    const { code, stderr } = await world.run([...args, ...flags]);
    assert.equal(code, 2, stderr);
    assert.match(stderr, message);
  }
  const redirected = await world.run(args, { command: ["sh", "-c", '"$@" > results.jsonl', "sh", ...world.command] });
  assert.match(redirected.stderr, /a file of their own/);
  assert.equal(world.read("tasks.jsonl"), before);
}, BINARY_ONLY);

cliTest("a task file adds to the user's rights only with --trust-file, and never undoes a flag", async (world) => {
  const wider = {
    a: { task: `touch ${world.outside}/made`, write_root: world.outside },
    b: { task: "true", read_root: world.outside },
    c: { task: "true", sandbox: "off" },
    d: { task: "true", events: "own.jsonl" },
  };
  const refused = await runBatch(world, wider);
  assert.equal(refused.code, 2);
  assert.match(refused.stderr, /1: it asks for writing in[^]*2: .* reading [^]*3: .* no sandbox[^]*4: .* overwriting/);
  const undoing = await runBatch(world, wider, ["--trust-file", "--sandbox", "auto", "--write-root", "."]);
  assert.match(undoing.stderr, /would undo --write-root[^]*would undo --sandbox auto/);
  const trusted = await runBatch(world, wider, ["--trust-file"]);
  assert.deepEqual([trusted.code, world.exists(join(world.outside, "made"))], [0, true]);
  assert.match(trusted.stderr, /The task file grants running with no sandbox/);
  assert.match(world.read("own.jsonl"), /"type":"end"/);
}, BINARY_ONLY);

cliTest("a task file cannot reach the rest of a checkout by asking for a copy", async (world) => {
  makeRepository(world);
  world.write("part/file", "");
  const args = [...setUpBatch(world, { a: { task: "true", worktree: true } }), "--dry-run"];
  assert.match((await world.run([...args, "--cwd", "part"])).stderr, /it asks for reading/);
  assert.match((await world.run(args)).stdout, /^a +sh +auto +a copy/m);
}, BINARY_ONLY);

cliTest("a task whose folder has become a link since the check does not start", async (world) => {
  world.write("sub/file", "");
  const tasks = { a: `rm -r sub; ln -s ${world.outside} sub`, b: { task: "touch made", cwd: "sub" } };
  const { results } = await runBatch(world, tasks, ["--jobs", "1"]);
  assert.deepEqual([results.b.error_code, world.exists(join(world.outside, "made"))], ["invalid_request", false]);
}, BINARY_ONLY);
