import assert from "node:assert/strict";
import { join } from "node:path";
import { realAgentTest } from "../support/real_agents.ts";

realAgentTest("reads a skill's body through the catalogue, inside the sandbox", async (world, { agent, model }) => {
  const folder = join(world.home, ".morph/skills");
  world.write(`${folder}/greet/SKILL.md`, "---\ndescription: Greets people\n---\nThe greeting is KUMQUAT.\n");
  const unloaded = world.write(`${folder}/other/SKILL.md`, "---\ndescription: Not loaded\n---\nPERSIMMON\n");
  world.config({ skills: { load: ["greet"] } });
  model.follow(({ turn, messages, results }) => {
    if (turn > 0) return { say: results.join("\n") };
    const prompt = messages.map(({ text }) => text).join("\n");
    assert.doesNotMatch(prompt, /KUMQUAT/);
    return { shell: `cat ${/"name":"greet","file_path":"([^"]+)"/.exec(prompt)[1]} ${unloaded}` };
  });
  const { json } = await world.run(["acp", "spawn", "--agent", agent, "--json", "Use $greet"]);
  assert.equal(json.error, "");
  assert.notEqual(json.sandbox, "off");
  assert.match(json.output, /The greeting is KUMQUAT/);
  assert.doesNotMatch(json.output, /PERSIMMON/);
}, { agents: ["claude", "codex"] });
