import assert from "node:assert/strict";
import { join } from "node:path";
import { CONFINED } from "../../lib/task/briefing.ts";
import { BACKENDS, makeRepository, shell, WORKING } from "../sandbox/support.ts";
import { realAgentTest } from "../support/real_agents.ts";

const ignore = !BACKENDS.every((backend) => WORKING.includes(backend));

const TASK = "/status page is down";

realAgentTest("commits a change, runs a command with --read-only, and reads a skill's file", async (world, real) => {
  const { agent, model } = real;
  makeRepository(world);
  const skill = join(world.home, ".morph/skills/greet");
  world.write(`${skill}/SKILL.md`, "---\ndescription: Greets people\n---\nSee words.txt.\n");
  const files = [world.write(`${skill}/words.txt`, "KUMQUAT\n"), world.write(`${world.outside}/notes.txt`, "LOQUAT\n")];
  const spawn = async (command, ...flags) => {
    model.follow([{ calls: [...files.map((read) => ({ read })), { shell: command }] }]);
    const args = ["acp", "spawn", "--agent", agent, "--json", "--read-root", world.outside, ...flags, TASK];
    const { json } = await world.run(args);
    assert.deepEqual([json.error, json.denied], ["", []], flags.join(" "));
    for (const word of [/KUMQUAT/, /LOQUAT/]) assert.match(json.output, word);
    const said = model.conversations.at(-1).messages.map(({ text }) => text).join("\n");
    for (const text of [CONFINED, `Task: ${TASK}`]) assert.ok(said.includes(text), text);
    return json.output;
  };
  for (const backend of BACKENDS) {
    const commit = `git commit -qm ${backend}`;
    const output = await spawn(`echo x > ${backend} && git add ${backend} && ${commit}`, "--sandbox", backend);
    assert.equal(shell(world, "git log -1 --format=%s").trim(), backend, output);
    assert.match(await spawn(`touch refused; cat ${backend} | tr x Q`, "--sandbox", backend, "--read-only"), /^Q$/m);
    assert.equal(world.exists("refused"), false);
  }
}, { ignore });
