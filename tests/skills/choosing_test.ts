import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { apiConfig, KEY, startApi } from "../broker/api.ts";
import { callTools, installSkill, parentModel } from "../run/support.ts";
import { backendTest } from "../sandbox/support.ts";
import { cliTest, scriptedAgent } from "../support/cli.ts";
import { BINARY_ONLY, skillText } from "./fixtures.ts";

const SPAWN = ["acp", "spawn", "--agent", "scripted"];

cliTest("skills.dirs lists more folders, and none that starts at the working directory", async (world) => {
  installSkill(world, "first");
  for (const path of ["shared/first", "shared/second", ".morph/more/third"]) {
    world.write(join(world.home, path, "SKILL.md"), skillText(path.split("/").at(-1)));
  }
  for (const folder of ["more", ".agents/skills"]) world.write(`${folder}/planted/SKILL.md`, skillText("planted"));
  world.config({ skills: { dirs: ["~/shared", "./more", ".agents/skills"] } });
  const { skills, warnings } = (await world.run(["skills", "list", "--json"])).json;
  assert.deepEqual(
    skills.map(({ file_path }) => file_path),
    [".morph/skills/first", "shared/second", ".morph/more/third"].map((path) => join(world.home, path, "SKILL.md")),
  );
  assert.equal(warnings.length, 2);
  assert.match(warnings[0].message, /duplicate id "first"/);
  assert.equal(warnings[1].message, `skills.dirs names "${world.home}/.morph/.agents/skills", which does not exist`);
}, BINARY_ONLY);

backendTest("an agent leaves no change in a folder of skills.dirs, even with skills off", async (world, backend) => {
  const text = skillText("pdf");
  world.write("kit/pdf/SKILL.md", text);
  const lines = ["echo x >> kit/pdf/SKILL.md", "mkdir -p later/x && echo x > later/x/SKILL.md", "echo x >> other.txt"];
  const agents = [scriptedAgent("steps", lines.map((sh) => ({ sh })))];
  const dirs = ["kit", "later"].map((name) => join(world.project, name));
  for (const enabled of [true, false]) {
    world.config({ skills: { enabled, dirs }, acp: { agents } });
    await world.run([...SPAWN, "--sandbox", backend, "Go"]);
    assert.equal(world.read("kit/pdf/SKILL.md"), text);
    assert.ok(!existsSync(join(world.project, "later/x/SKILL.md")));
  }
  assert.equal(world.read("other.txt"), "x\nx\n");
});

cliTest("with skills off, a task that names an installed skill gets a notice", async (world) => {
  installSkill(world, "pdf");
  await parentModel(world, [{ say: "Done" }], {
    skills: { enabled: false },
    acp: { agents: [scriptedAgent("hello")] },
  });
  for (const command of [SPAWN, ["run"]]) {
    const named = await world.run([...command, "Use $pdf, then $Pdf"]);
    assert.equal(named.code, 0, named.stderr);
    assert.equal(named.stderr.match(/skill "pdf", which is not loaded, as skills\.enabled is false/g).length, 1);
  }
  assert.doesNotMatch((await world.run([...SPAWN, "Use $other in $HOME"])).stderr, /skills\.enabled/);
}, BINARY_ONLY);

cliTest("run --skill replaces skills.load, and grants no other skill's auth profile", async (world) => {
  await using api = await startApi();
  world.env.API_KEY = KEY;
  installSkill(world, "billing", "auth_profiles: [api]");
  installSkill(world, "notes");
  const calls = [["url_fetch", { url: `${api.origin}/v1/echo`, auth_profile: "api" }]];
  for (const load of [[], ["billing"]]) {
    const model = await parentModel(world, [], { ...apiConfig(api.origin), skills: { load } });
    assert.match((await callTools(world, model, calls, ["--skill", "notes"])).results[0], /this run has none/);
    assert.match(model.requests[0].text, /notes work/);
    assert.doesNotMatch(model.requests[0].text, /billing work/);
    assert.match((await callTools(world, model, calls)).results[0], /redacted/);
  }
  assert.equal(api.requests.length, 2);
}, BINARY_ONLY);

cliTest("mcp --skill adds to skills.load", async (world) => {
  for (const name of ["billing", "notes", "other"]) installSkill(world, name);
  world.config({ skills: { load: ["billing"] } });
  const client = new Client({ name: "test", version: "1" });
  const [command, ...args] = [...world.command, "mcp", "--skill", "notes"];
  await client.connect(
    new StdioClientTransport({ command, args, cwd: world.project, env: world.env, stderr: "ignore" }),
  );
  world.defer(() => client.close());
  const { content } = await client.callTool({ name: "list_skills", arguments: {} });
  assert.deepEqual(content[0].text.match(/\w+(?= work)/g).sort(), ["billing", "notes"]);
}, BINARY_ONLY);
