// The files beside this one were written by the first release, but for tasks.yaml, which it ran.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { BINARY_ONLY, outcomesIn, shellAgent } from "../batch/support.ts";
import { installSkill } from "../run/support.ts";
import { cliTest } from "../support/cli.ts";

const stored = (name) => readFileSync(join(import.meta.dirname, name), "utf8");

cliTest("a half-finished results file of the first release resumes", async (world) => {
  world.config({ acp: { agents: [shellAgent("sh")] } });
  installSkill(world, "notes");
  for (const name of ["tasks.yaml", "results.jsonl"]) world.write(name, stored(name));
  for (const name of ["sub/file", "second-run"]) world.write(name, "");
  const resume = (...flags) =>
    world.run(["acp", "batch", "tasks.yaml", "-a", "sh", "--out", "results.jsonl", "--resume", ...flags]);
  assert.match((await resume("--option", "x=z")).stderr, /task "plain" has changed since it was done/);
  const { code, stderr } = await resume("--option", "x=y");
  assert.equal(code, 0, stderr);
  assert.match(stderr, /Resuming: 3 of 5 are already done/);
  assert.deepEqual(world.read("results.jsonl").split("\n", 3), stored("results.jsonl").split("\n", 3));
  assert.deepEqual(outcomesIn(world), ["cut:done", "failed:done", "keys:done", "listed:done", "plain:done"]);
}, BINARY_ONLY);

cliTest("a session of the first release goes on", async (world) => {
  world.config({ acp: { agents: [shellAgent("sh")] } });
  const record = stored("session.json").replace("/project", world.project);
  world.write(join(world.home, ".morph/acp_sessions/review/session.json"), record);
  assert.equal((await world.run(["acp", "spawn", "-a", "sh", "--session", "review", "echo second"])).code, 0);
  const { json } = await world.run(["acp", "sessions", "show", "review", "--json"]);
  assert.deepEqual(json.turns.map(({ task }) => task), ["echo first", "echo second"]);
  assert.equal(json.created_at, JSON.parse(record).created_at);
}, BINARY_ONLY);

cliTest("the starter config of the first release loads, with its read-only profile", async (world) => {
  world.config(stored("config.yaml"));
  const stdin = '{"id": "a", "agent": "reviewer", "task": "Go"}';
  const { json, stderr } = await world.run(["acp", "batch", "-", "--dry-run", "--json"], { stdin });
  assert.deepEqual([json.tasks[0].read_roots, json.tasks[0].write_roots, stderr], [[world.project], [], ""]);
}, BINARY_ONLY);
