// The kernel says whether a lock's owner lives: no clock, process id or host name does.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { outcomesIn, setUpBatch, waitFor } from "../batch/support.ts";
import { NODE } from "../packaging/support.ts";
import { BUN, cliTest, REPO, RUNTIMES, until } from "../support/cli.ts";
import { backendTest, makeRepository, runSteps, scriptedRun, shell, WORKING } from "./support.ts";

/** Bubblewrap stands in for the container, and cannot run inside it. */
const ONE = { backends: ["landlock"], ignore: !WORKING.includes("bubblewrap") };
/** As in a container: other process ids, and the same or another host name. */
const contained = (
  world,
  ...options
) => [
  "bwrap",
  "--dev-bind",
  "/",
  "/",
  "--unshare-pid",
  "--proc",
  "/proc",
  "--die-with-parent",
  ...options,
  ...world.command,
];
const makeOld = (world) =>
  shell(world, `find ${world.tmp} ${world.home} .results.jsonl.lock -exec touch -hd '1 hour ago' {} +`);

cliTest("a suspended batch keeps its results and its temporary folder, however long", async (world) => {
  const tasks = { a: "true", b: `echo kept > $TMPDIR/note; touch on; ${waitFor("go")}; cat $TMPDIR/note`, c: "true" };
  const args = [...setUpBatch(world, tasks), "--jobs", "1", "--resume"];
  const first = world.start(args);
  await until(() => world.exists("on"));
  process.kill(first.child.pid, "SIGSTOP");
  makeOld(world);
  // On the other runtime, which must honour the same lock.
  const command = RUNTIMES[world.runtime === "deno" ? "binary" : "deno"];
  const second = world.start(args, { command });
  await until(() => second.output.stderr.includes("Waiting for the batch"));
  assert.equal((await world.run(["acp", "spawn", "--agent", "sh", "true"], { command })).code, 0);
  world.write("go", "");
  process.kill(first.child.pid, "SIGCONT");
  assert.deepEqual([(await first.done).code, (await second.done).code], [0, 0]);
  assert.deepEqual(outcomesIn(world), ["a:done", "b:done", "c:done"]);
  assert.match(world.read("results.jsonl"), /"output":"kept/);
});

backendTest("a run in another container leaves a live run's folders alone", async (world, backend) => {
  makeRepository(world);
  const go = join(world.outside, "go");
  const steps = [{ sh: "echo kept | tee note > $TMPDIR/note" }, { until: go }, { sh: "cat $TMPDIR/note note" }];
  const first = world.start([...scriptedRun(world, backend, steps), "--worktree", "--read-root", world.outside]);
  await until(() => shell(world, `find ${world.tmp} -name note`));
  await runSteps(world, backend, [{ sh: "true" }], { flags: ["--worktree"], command: contained(world) });
  world.write(go, "");
  assert.equal(JSON.parse((await first.done).json.output).at(-1).stdout, "kept\nkept\n");
}, ONE);

backendTest(
  "what a killed container left is taken over at once, though its process id is in use",
  async (world, backend) => {
    makeRepository(world);
    for (const host of [[], ["--unshare-uts", "--hostname", "other"]]) {
      const args = [
        ...scriptedRun(world, backend, [{ sh: "echo work | tee note > $TMPDIR/note" }, { hang: true }]),
        "--worktree",
      ];
      const { child, done } = world.start(args, { command: contained(world, "--as-pid-1", ...host) });
      await until(() => shell(world, `find ${world.tmp} -name note`));
      child.kill("SIGKILL");
      await done;
      const { stderr } = await world.run([...scriptedRun(world, backend, [{ sh: "true" }]), "--worktree"]);
      assert.match(world.read(stderr.match(/They are saved in (\S+)/)[1]), /\+work/);
      assert.deepEqual([readdirSync(world.tmp), readdirSync(join(world.home, ".morph/worktrees"))], [[], []]);
    }
  },
  ONE,
);

cliTest("a batch whose lock was removed writes on only if no other has used the file", async (world) => {
  const tasks = { a: "true", b: `[ -e on ] || { touch on; ${waitFor("go")}; }`, c: "true" };
  const args = [...setUpBatch(world, tasks), "--jobs", "1", "--resume"];
  for (const isTaken of [true, false]) {
    shell(world, "rm -f on go results.jsonl");
    const first = world.start(args);
    await until(() => world.exists("on"));
    shell(world, "rm -r .results.jsonl.lock");
    if (isTaken) assert.equal((await world.run(args)).code, 0);
    world.write("go", "");
    const { code, stderr } = await first.done;
    assert.deepEqual([code, /another batch has taken it over/.test(stderr)], [isTaken ? 1 : 0, isTaken]);
    assert.deepEqual(outcomesIn(world), ["a:done", "b:done", "c:done"]);
  }
}, { runtimes: ["binary"] });

cliTest("Node, Bun and Deno exclude each other, and clear the first release's claims", async (world) => {
  world.write("lock/1_00000000-0000-0000-0000-000000000000_host", "");
  const program = world.write(
    "count.mjs",
    `import { readFileSync, writeFileSync } from "node:fs";
    import { acquireLock } from ${JSON.stringify(join(REPO, "lib/base/lock.ts"))};
    for (let round = 0; round < 20; round++) {
      const lock = await acquireLock("lock");
      const count = Number(readFileSync("count", "utf8"));
      await new Promise((done) => setTimeout(done, 5));
      writeFileSync("count", String(count + 1));
      lock.release();
    }`,
  );
  world.write("count", "0");
  const deno = [Deno.execPath(), "run", "--quiet", "--no-config", "--allow-read=.", "--allow-write=."];
  const runs = await Promise.all([[NODE], [BUN], deno].map((command) => world.run([program], { command })));
  assert.deepEqual(runs.map(({ code, stderr }) => [code, stderr]), Array(3).fill([0, ""]));
  assert.deepEqual([world.read("count"), world.exists("lock")], ["60", false]);
}, { runtimes: ["binary"] });
