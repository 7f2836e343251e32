// The path checks behind the callbacks, against the kernel's own answer.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { isInside } from "../../lib/base/paths.ts";
import { readConfined, writeConfined } from "../../lib/sandbox/files.ts";
import { deepestRoot, outermost, trace } from "../../lib/sandbox/links.ts";
import { checkAccess } from "../../lib/sandbox/policy.ts";
import { BUN, cliTest } from "../support/cli.ts";
import { backendTest, runSteps, shell, swappingSteps } from "./support.ts";

const SEEDED = { seed: 1, numRuns: 2000 };
const IN_PROCESS = { runtimes: ["deno"] };
const NAMES = ["..", ".", "", "sub", "file", "new", "hidden", "locked", "out", "up", "dangling", "loop", "to-hidden"]
  .concat("project", "project-2", "outside", ".git", "hooks", "config");
const anyPath = fc.array(fc.constantFrom(...NAMES), { maxLength: 6 }).map((names) => names.join("/"));

/** Each file says whether it may be read. */
function plant(world) {
  for (const folder of [".", "sub", "locked", ".git/hooks"]) world.write(`${folder}/file`, "shown");
  for (const folder of ["hidden", "../outside", "../project-2", ".."]) world.write(`${folder}/file`, "secret");
  const links = { out: world.outside, "sub/up": "..", up: "..", dangling: "../outside/new", loop: "loop" };
  for (const [name, target] of Object.entries({ ...links, "to-hidden": "sub/../hidden" })) {
    symlinkSync(target, join(world.project, name));
  }
  const [cwd, denyPaths, protectedPaths] = [world.project, [`${world.project}/hidden`], [`${world.project}/locked`]];
  return { cwd, readRoots: [], writeRoots: [cwd], denyPaths, protectedPaths };
}

function unlessRefused(step) {
  try {
    return step();
  } catch (error) {
    assert.ok(error.code, error);
  }
}

cliTest("readConfined gives no secret, however the path is spelled", async (world) => {
  const [policy, texts] = [plant(world), new Set()];
  const read = (path) => unlessRefused(() => readConfined(policy, `${world.project}/${path}/file`, 100));
  await fc.assert(fc.property(anyPath, (path) => void texts.add(new TextDecoder().decode(read(path)))), SEEDED);
  assert.deepEqual([...texts].sort(), ["", "shown"]);
}, IN_PROCESS);

cliTest("writeConfined changes nothing that is outside, hidden or protected", async (world) => {
  const policy = plant(world);
  const write = (path) => void unlessRefused(() => writeConfined(policy, `${world.project}/${path}`, "written"));
  await fc.assert(fc.property(anyPath, write), { ...SEEDED, numRuns: 600 });
  const written = shell(world, "grep -rl written .", world.root).trim().split("\n");
  assert.ok(written.length > 10);
  const isForbidden = (path) =>
    /^\.\/(?!project\/)|^\.\/project\/(hidden|locked)\/|\.git\/(hooks\/|config$)/.test(path);
  assert.deepEqual(written.filter(isForbidden), []);
}, IN_PROCESS);

cliTest("trace leads where the kernel does", async (world) => {
  plant(world);
  const paths = (await fc.sample(anyPath, SEEDED)).map((path) => `${world.project}/${path}`).filter((path) =>
    !/loop/.test(path)
  );
  const expected = String(execFileSync("realpath", ["-m", ...paths])).trimEnd().split("\n");
  assert.deepEqual(paths.map((path) => trace(path).real), expected);
}, IN_PROCESS);

Deno.test("outermost keeps the fewest roots that hold all the others", async () => {
  const root = fc.array(fc.constantFrom("a", "ab", "b"), { maxLength: 3 }).map((names) => `/${names.join("/")}`);
  await fc.assert(
    fc.property(fc.array(root), (roots) => {
      const kept = outermost(roots);
      for (const path of roots) assert.deepEqual(kept.filter((top) => isInside(path, top)), [deepestRoot(path, kept)]);
    }),
    { ...SEEDED, numRuns: 300 },
  );
});

cliTest("the checks refuse what is not a plain file of a sound size, and keep a file's mode", (world) => {
  const policy = plant(world);
  const script = world.write("run.sh", "old", { mode: 0o750 });
  writeConfined(policy, script, "new");
  assert.deepEqual([world.read(script), statSync(script).mode & 0o777], ["new", 0o750]);
  shell(world, "mkfifo fifo");
  assert.throws(() => readConfined(policy, join(world.project, "fifo"), 9), { code: "not_a_file" });
  assert.throws(() => readConfined(policy, script, 2), { code: "too_large" });
  const git = [".GIT/Config", "a/.git", ".git/modules/a/b/hooks/x", ".git/worktrees/a/commondir"];
  for (
    const path of [
      "run.sh",
      ...[...git, "a\0b", ".git/modules/".repeat(1e5)].map((path) => `${policy.cwd}/${path}`),
    ]
  ) {
    assert.throws(() => checkAccess(policy, path, "write"), { code: "denied" });
  }
}, IN_PROCESS);

backendTest("a folder that is swapped for a link meanwhile leads no callback outside", async (world, backend) => {
  const count = world.runtime === "binary" ? 400 : 15;
  const steps = swappingSteps(world, count);
  const { results } = await runSteps(world, backend, steps, { profile: { env: { RUNTIME: BUN } } });
  assert.equal(results.length, 2 * count);
  assert.doesNotMatch(JSON.stringify(results), /secret/);
  assert.deepEqual([readdirSync(world.outside), world.read(join(world.outside, "file"))], [["file"], "secret"]);
}, { runtimes: ["binary", "deno"], backends: ["bubblewrap"] });
