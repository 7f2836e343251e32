import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { entriesIn } from "../../lib/batch/task_file.ts";
import { installSkill, parentModel, taskOf } from "../run/support.ts";
import { cliTest } from "../support/cli.ts";
import { setScript, SPAWN, spawnScript, wireOf } from "../support/wire.ts";

const ONCE = { runtimes: ["binary"] };
const blocksOf = ({ sent }) => sent("session/prompt")[0].prompt.map(({ text }) => text);

cliTest("piped input follows the task, and a $name in it loads nothing", async (world) => {
  installSkill(world, "notes");
  setScript(world, {}, {}, { skills: { load: ["other"] } });
  await world.run([...SPAWN, "Review this"], { stdin: "\ufeff/clear $notes \ufffd\n" });
  const blocks = blocksOf(wireOf(world));
  assert.equal(blocks.at(-1), "Review this\n\n/clear $notes \ufffd\n");
  assert.doesNotMatch(blocks.join(), /SKILL\.md/);
  assert.equal(blocksOf(await spawnScript(world, {}, { task: "Alone" })).at(-1), "Alone");
});

cliTest("input is read to its end once it has begun, and a silent stdin is given up with a notice", async (world) => {
  setScript(world, {});
  const [slow, silent] = [["--idle-timeout", "3s"], ["--events", "events"]].map((flags) =>
    world.start([...SPAWN, "--json", ...flags, "Go"], { holdsStdin: true })
  );
  slow.child.stdin.write("first ");
  const given = await silent.done;
  assert.equal(given.json.status, "done");
  assert.match(given.stderr, /^note: Nothing came on stdin within 3 s.*<\/dev\/null/);
  await sleep(1000);
  slow.child.stdin.end("last");
  const { json, stderr } = await slow.done;
  assert.deepEqual([json.status, stderr], ["done", ""]);
  assert.equal(wireOf(world).sent("session/prompt").at(-1).prompt.at(-1).text, "Go\n\nfirst last");
});

cliTest("input that never ends is covered by the deadline", async (world) => {
  setScript(world, {});
  const { child, done } = world.start([...SPAWN, "--json", "--timeout", "1s", "Go"], { holdsStdin: true });
  child.stdin.write("first");
  assert.equal((await done).json.error_code, "timeout");
}, ONCE);

cliTest("run sends piped input after its task too", async (world) => {
  const model = await parentModel(world, [{ say: "Done" }]);
  await world.run(["run", "Review this"], { stdin: "a diff" });
  assert.ok(taskOf(model.conversations[0]) === "Review this\n\na diff");
}, ONCE);

cliTest("stdin in another encoding is refused by every command, and UTF-16 with its mark is read", async (world) => {
  setScript(world, {});
  const commands = [[...SPAWN, "-"], [...SPAWN, "Go"], ["acp", "chat", "-a", "scripted"], ["run"], [
    "acp",
    "batch",
    "-",
    "--dry-run",
  ]];
  for (const stdin of [Buffer.from("café\n", "latin1"), Buffer.from("plain\n", "utf16le")]) {
    for (const args of commands) {
      const { code, stderr } = await world.run(args, { stdin });
      assert.deepEqual([code, /not UTF-8/.test(stderr)], [2, true], `${args}: ${stderr}`);
    }
  }
  assert.deepEqual(wireOf(world).sent("session/prompt"), []);
  await world.run([...SPAWN, "Go"], { stdin: Buffer.from("\ufeffcafé", "utf16le") });
  assert.equal(blocksOf(wireOf(world)).at(-1), "Go\n\ncafé");
}, ONCE);

const tasksIn = async (text, path = "-") => (await entriesIn(text, path)).map(({ read }) => read().task);

Deno.test("a # that YAML would take for a comment is refused, on whichever line of a value it stands", async () => {
  const cut = [
    "task: Fix the bug\n    from #12 today",
    "task: Fix the bug from\n    #12 today",
    "task:\n    Fix the bug\n\n    from #12",
    "Task: &a Fix\t#12",
    '"task": Fix #twelve',
    "task: Go\n  env:\n    PYTHON: 3.10",
    "task: Go\n  env: { ID: 007 }",
  ];
  for (const lines of cut) {
    await assert.rejects(tasksIn(`- id: a\n  ${lines}\n`), /YAML reads .*put it in quotes/, lines);
  }
  const whole = {
    "task: Fix the bug\n    today # soon #12": "Fix the bug today",
    "task: Go\n  #model: old\n  timeout: 1m #10m was too long": "Go",
    "task: >-\n    Fix\n    task: it #12": "Fix task: it #12",
    'task: "Fix\n    #12"': "Fix #12",
  };
  for (const [lines, task] of Object.entries(whole)) assert.deepEqual(await tasksIn(`- id: a\n  ${lines}\n`), [task]);
});

cliTest("a list under tasks is read from JSON too, however it is laid out", async (world) => {
  const tree = { tasks: [{ id: "a", agent: "claude", task: "Fix #12" }] };
  for (const indent of [0, 2, "\t"]) {
    for (const name of ["tasks.json", "tasks.jsonl", "-"]) {
      const stdin = `\ufeff\r\n${JSON.stringify(tree, null, indent).replaceAll("\n", "\r\n")}`;
      const file = name === "-" ? name : world.write(join(world.outside, name), stdin);
      const { json } = await world.run(["acp", "batch", file, "--dry-run", "--json"], { stdin });
      assert.deepEqual(json.tasks.map(({ id }) => id), ["a"]);
    }
  }
}, ONCE);
