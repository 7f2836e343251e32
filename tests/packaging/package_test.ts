import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import process from "node:process";
import { cliTest, REPO, scriptedAgent } from "../support/cli.ts";

const ONCE = { runtimes: ["binary"] };

// The tests have no network, so the checkout's dependencies stand in for those that npm would fetch.
cliTest("the npm package builds its binary once, and runs the main job", async (world) => {
  world.env.PATH += delimiter + process.env.PATH;
  const [packed] = Object.values(JSON.parse(
    execFileSync("npm", ["pack", "--json", "--pack-destination", world.outside], { cwd: REPO, env: world.env }),
  ));
  execFileSync("tar", ["-xzf", packed.filename], { cwd: world.outside });
  const installed = join(world.outside, "package");
  symlinkSync(join(REPO, "node_modules"), join(installed, "node_modules"));
  const { bin } = JSON.parse(world.read(join(installed, "package.json")));
  world.command = [join(world.outside, "bin/mistermorph")];
  mkdirSync(dirname(world.command[0]));
  symlinkSync(join(installed, bin.mistermorph), world.command[0]);

  world.config({ acp: { agents: [scriptedAgent("hello")] } });
  const first = await world.run(["acp", "spawn", "--agent", "scripted", "--json", "Go"]);
  assert.deepEqual([first.json.output, first.stderr], ["hello", "Building mistermorph for this machine, once\n"]);
  const second = await world.run(["--version"]);
  assert.deepEqual([second.stdout, second.stderr], [`${packed.version}\n`, ""]);
}, ONCE);

cliTest("the library's example in the docs runs from a folder of its own", async (world) => {
  const page = readFileSync(join(REPO, "docs/install.md"), "utf8").split("## From a Deno program")[1];
  const [program, line] = ["ts", "sh"].map((kind) => page.match(new RegExp(`\`\`\`${kind}\n([^]*?)\`\`\``))[1]);
  symlinkSync(REPO, join(world.root, "mistermorph"));
  world.write("summarize.ts", program);
  world.config({ acp: { agents: [{ ...scriptedAgent("hello"), name: "claude" }] } });
  world.env.PATH += delimiter + dirname(Deno.execPath());
  const run = () => world.run([], { command: ["sh", world.write("run.sh", line)] });
  const done = await run();
  assert.deepEqual([done.code, done.stdout], [0, "hello\n"], done.stderr);
  world.config({ acp: { agents: [{ name: "claude", enable: false }] } });
  const refused = await run();
  assert.deepEqual([refused.code, refused.stdout], [1, 'Cannot use agent "claude": its profile has enable: false\n']);
}, ONCE);
