import assert from "node:assert/strict";
import { join } from "node:path";
import { BUN, REPO } from "../support/tools.ts";
import { realAgentTest } from "../support/real_agents.ts";

realAgentTest(
  "calls a passed-through MCP tool, and remembers it in a second invocation",
  async (world, { agent, model }) => {
    const sky = { command: BUN, args: [join(REPO, "tests/support/mcp_server.mjs")], env: { FORECAST: "hail at noon" } };
    const mcpConfig = world.write(join(world.outside, "mcp.json"), JSON.stringify({ mcpServers: { sky } }));
    const spawn = async (...args) =>
      (await world.run(["acp", "spawn", "--agent", agent, "--session", "trip", "--json", ...args])).json;

    model.follow([{ mcp: "weather", server: "sky" }]);
    const first = await spawn("--mcp-config", mcpConfig, "The password is marmalade. What is the weather?");
    assert.equal(first.error, "");
    assert.match(first.final_message, /hail at noon/);

    model.follow(({ messages }) => ({
      say: ["marmalade", "hail at noon"].map((word) => JSON.stringify(messages).includes(word)).join(),
    }));
    const second = await spawn("What do you remember?");
    assert.deepEqual([second.error, second.output], ["", "true,true"]);
    assert.notEqual(second.sandbox, "off");
  },
);
