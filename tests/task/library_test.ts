// The library's fields. tests/packaging runs the installed package on each runtime.
import assert from "node:assert/strict";
import { join } from "node:path";
import { shellAgent } from "../batch/support.ts";
import { installSkill } from "../run/support.ts";
import { makeRepository } from "../sandbox/support.ts";
import { cliTest, REPO } from "../support/cli.ts";

const ONCE = { runtimes: ["binary"] };

/** What `body`, an async function's, returns in a program that has imported the library. */
async function inProgram(world, body) {
  world.config({ acp: { agents: [shellAgent("sh")] } });
  const program = `import { batch, delegate, listSkills } from ${JSON.stringify(join(REPO, "lib/mod.ts"))};
    const sh = (task, fields, options) => delegate({ agent: "sh", task, ...fields }, options);
    console.log(JSON.stringify(await (async () => {${body}})()));`;
  const command = [Deno.execPath(), "run", "--quiet", "--config", join(REPO, "deno.json"), "-P=cli"];
  return (await world.run([world.write(join(world.outside, "program.mjs"), program)], { command })).json;
}

cliTest("an unknown field or a wrong type is invalid_request, and nothing starts", async (world) => {
  const refusals = {
    "{ readonly: true }": 'Unknown field "readonly": did you mean "readOnly"?',
    "{ read_only: true }": 'did you mean "readOnly"?',
    '{ readOnly: "true" }': 'readOnly is "true": expected true or false',
    "{ readOnly: null }": "readOnly is null: expected true or false",
    "{ worktree: 1 }": "worktree is 1",
    '{ readRoots: "." }': "expected a list",
    "{ skills: [1] }": "expected text",
    '{ sandbox: "Off" }': "expected one of",
    "{ timeout: 5000 }": "expected a duration",
    '{ timeoutMs: "5s" }': "expected a number",
    "{ timeoutMs: -1 }": "timeoutMs is -1",
    '{ timeout: "1s", timeoutMs: 5 }': "given twice",
    "{ outputSchema: [] }": "expected text or a JSON Schema",
    '{ mcpServers: [{ name: "a", comand: "b" }] }': 'did you mean "command"?',
    "{ task: 42 }": "task is 42",
    "{ task: undefined }": "task is missing",
    "{ agent: undefined }": "agent is missing",
    '{}, { conifg: "other.yaml" }': "conifg",
  };
  const calls = [...Object.keys(refusals).map((fields) => `sh("touch ran", ${fields})`), "delegate()", "delegate([])"];
  const envelopes = await inProgram(world, `return Promise.all([${calls}])`);
  assert.deepEqual([...new Set(envelopes.map(({ error_code }) => error_code))], ["invalid_request"]);
  for (const [index, message] of Object.values(refusals).entries()) {
    assert.ok(envelopes[index].error.includes(message), `${message} in ${envelopes[index].error}`);
  }
  assert.equal(world.exists("ran"), false);
}, ONCE);

cliTest("the library takes the command's keys, and their plurals and milliseconds", async (world) => {
  installSkill(world, "notes");
  const [file] = [world.write(join(world.outside, "more/file"), "more"), world.write("sub/file", "")];
  const more = JSON.stringify(join(file, ".."));
  const results = await inProgram(
    world,
    `return Promise.all([
      sh("cat ${file}", { readRoot: ${more}, skill: "notes", option: "a=b", timeout: "1m", json: true }),
      sh("cat ${file}", { readRoots: [${more}], skills: ["notes"], options: { a: 1 }, idleTimeoutMs: 60000 }),
      sh("cat ${file}"),
      sh("sleep 30", { timeoutMs: 300 }),
      sh("basename $PWD; touch ../made", { subdirectory: "sub", events: "../outside/events.jsonl" }),
      sh("echo 7", { outputSchema: { type: "number" } }),
      sh("touch written", { readOnly: true }),
    ])`,
  );
  const outcomes = results.map(({ output, error_code }) => error_code || output);
  assert.deepEqual(outcomes, ["more", "more", "agent_crashed", "timeout", "sub\n", 7, "agent_crashed"]);
  assert.deepEqual([world.exists("made"), world.exists("written")], [true, false]);
  assert.match(world.read("../outside/events.jsonl"), /"type":"start"[^]*"type":"end"/);
}, ONCE);

cliTest("ten tasks at once in copies each get their own patch, and leave the checkout alone", async (world) => {
  makeRepository(world);
  const results = await inProgram(
    world,
    `const later = (n) => new Promise((go) => setTimeout(go, 60 * n));
    return Promise.all(Array.from({ length: 10 }, (_, n) =>
      later(n).then(() => sh("echo task " + n + " > tracked; sleep 0.5", { worktree: true }))))`,
  );
  for (const [index, { error, patch, worktree }] of results.entries()) {
    assert.deepEqual([error, patch.match(/^\+task .*/gm), world.read(worktree.patch_file)], [
      "",
      [`+task ${index}`],
      patch,
    ]);
  }
  assert.equal(world.read("tracked"), "first\n");
}, ONCE);

cliTest("a listener that throws cancels its task, and not the program", async (world) => {
  const body = `return sh("echo started; sleep 30", {}, {
    onEvent: async ({ type }) => { if (type === "text") throw new Error("from the listener"); } })`;
  const { error_code, error, output } = await inProgram(world, body);
  assert.deepEqual([error_code, output], ["cancelled", "started\n"]);
  assert.match(error, /from the listener/);
}, ONCE);

cliTest("a program's batch is checked as a task file is", async (world) => {
  const [slip, wide, flag, trusted] = await inProgram(
    world,
    `const run = (task, options) => batch([{ id: "a", task: "touch ran", ...task }], { agent: "sh", out: "out.jsonl", ...options })
      .catch(({ code, message }) => code + ": " + message);
    const outside = { writeRoot: "../outside", task: "touch ../outside/ran" };
    return [await run({ readonly: true }), await run(outside), await run({}, { job: 2 }), await run(outside, { trustFile: true })]`,
  );
  assert.match(slip, /^invalid_request: [^]*task 1: Unknown field "readonly"/);
  assert.match(wide, /^invalid_request: [^]*it asks for writing in/);
  assert.match(flag, /^invalid_request: Unknown field "job": did you mean "jobs"/);
  assert.deepEqual([trusted.done, world.exists("ran"), world.exists("../outside/ran")], [1, false, true]);
}, ONCE);
