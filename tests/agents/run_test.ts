import assert from "node:assert/strict";
import { parentModel, withAgents } from "../run/support.ts";
import { realAgentTest } from "../support/real_agents.ts";

const PROMPT = "Only call acp_spawn. Use the codex agent. Read ./README.md and summarize it in exactly 5 Chinese " +
  "sentences. Do not call spawn. Do not read the file yourself.";

realAgentTest("the parent calls acp_spawn, the agent reads the file, the parent answers", async (world, real) => {
  world.write("README.md", "这个项目叫做梅子。\n");
  real.model.follow([{ shell: "cat README.md" }]);
  const call = { tool: "acp_spawn", args: { agent: real.agent, task: "Summarize ./README.md in Chinese" } };
  const script = ({ results: [envelope] }) => envelope ? { say: JSON.parse(envelope).final_message } : call;
  await parentModel(world, script, withAgents({ name: real.agent }));
  const { code, json, stderr } = await world.run(["run", "--task", PROMPT]);
  assert.equal(code, 0, stderr);
  assert.match(json.output, /这个项目叫做梅子/);
  assert.deepEqual(json.tool_calls.map(({ name, status }) => [name, status]), [["acp_spawn", "completed"]]);
}, { agents: ["codex"] });
