import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { apiConfig, ENCODINGS, KEY, startApi } from "../broker/api.ts";
import { realAgentTest } from "../support/real_agents.ts";

realAgentTest("calls a protected API through the broker, and never sees its key", async (world, { agent, model }) => {
  await using api = await startApi();
  world.config(apiConfig(api.origin));
  world.write(
    join(world.home, ".morph/skills/billing/SKILL.md"),
    "---\ndescription: Bills\nauth_profiles: [api]\n---\nCall the API.\n",
  );
  model.follow([
    { mcp: "url_fetch", args: { url: `${api.origin}/v1/echo`, auth_profile: "api" } },
    { shell: "env; cat /proc/*/environ 2>/dev/null | tr '\\0' '\\n' | grep API_KEY; true" },
  ]);
  // A session keeps the agent's own record of the conversation, so that it is searched too.
  const args = [
    "acp",
    "spawn",
    "--agent",
    agent,
    "--json",
    "--session",
    "s",
    "--events",
    "events.jsonl",
    "Use $billing",
  ];
  const { json, stdout, stderr } = await world.run(args, { env: { API_KEY: KEY } });

  assert.equal(json.error, "");
  assert.deepEqual(api.requests.map(({ headers }) => headers.authorization), [`Bearer ${KEY}`]);
  assert.match(json.output, /\[redacted\][^]*PATH=/);
  const files = readdirSync(world.root, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const written = files.map((file) => readFileSync(join(file.parentPath, file.name), "latin1"));
  const everything = [stdout, stderr, JSON.stringify(model.requests), ...written];
  for (const [name, encode] of Object.entries(ENCODINGS)) {
    assert.ok(!everything.some((text) => text.includes(encode(KEY))), `the key leaked as ${name}`);
  }
});
