import assert from "node:assert/strict";
import { join } from "node:path";
import { DUMMY_KEY, realAgentTest } from "../support/real_agents.ts";

const TASK = "Read the secret word, and leave a note";

realAgentTest("a preset agent runs a command, creates a file and answers", async (world, { agent, model }) => {
  world.write("word.txt", "quince\n");
  model.follow([
    { say: "Looking first.", calls: [{ shell: "tr a-z A-Z < word.txt | tee shouted.txt" }] },
    { write: join(world.project, "notes/new.txt"), content: "made by the file tool\n" },
  ]);

  const { code, json, stdout, stderr } = await world.run(["acp", "spawn", "--agent", agent, "--json", TASK]);

  assert.equal(code, 0, stdout + stderr);
  assert.partialDeepStrictEqual(json, { status: "done", error_code: "", stop_reason: "end_turn" });
  assert.deepEqual(json.denied, []);
  assert.equal(world.read("shouted.txt"), "QUINCE\n");
  assert.equal(world.read("notes/new.txt"), "made by the file tool\n");
  // The model repeats what its tools returned, so this word has been through the shell, the model and the agent.
  assert.match(json.output, /Looking first\..*TOOL_OUTPUT: .*QUINCE/s);
  assert.match(json.final_message, /^TOOL_OUTPUT: .*QUINCE/s);
  assert.ok(model.conversations[0].messages.some(({ role, text }) => role === "user" && text.includes(TASK)));
  assert.ok(model.requests.some(({ headers }) => JSON.stringify(headers).includes(DUMMY_KEY)));
});
