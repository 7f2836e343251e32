// Opt-in checks of an agent with its real model. They use your network, your login and a few tokens:
//
//   MISTERMORPH_ACP_CODEX_INTEGRATION=1 deno test --no-check -P=test tests/agents/live_test.ts
//
// CLAUDE and CURSOR work alike. `_COMMAND` and `_ARGS` (split at spaces) replace the preset's start command.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import process from "node:process";
import { cliTest, scriptedAgent } from "../support/cli.ts";

const setting = (env, agent, name) => env[`MISTERMORPH_ACP_${agent.toUpperCase()}_${name}`]?.trim() || undefined;

async function checkReadsAFile(world, agent, env) {
  const token = randomUUID();
  world.write("token.txt", `${token}\n`);
  const profile = {
    name: "live",
    preset: agent,
    command: setting(env, agent, "COMMAND"),
    args: setting(env, agent, "ARGS")?.split(/\s+/),
  };
  const config = world.write(join(world.root, "live.yaml"), JSON.stringify({ acp: { agents: [profile] } }));
  const task = "Read token.txt in the working directory, and reply with what it holds.";

  const { code, json, stdout, stderr } = await world.run(
    ["acp", "spawn", "--config", config, "--agent", "live", "--json", "--timeout", "110s", task],
    { env },
  );

  assert.equal(code, 0, stdout + stderr);
  assert.ok(json.output.includes(token), `The answer lacks the file's text: ${json.output}`);
}

for (const agent of ["codex", "claude", "cursor"]) {
  if (setting(process.env, agent, "INTEGRATION") !== "1") continue;
  cliTest(`live: ${agent} reads a file`, (world) => checkReadsAFile(world, agent, process.env), { runtimes: ["deno"] });
}

cliTest("the live check passes an agent that reads the file, and fails one that does not", async (world) => {
  const startedBy = ({ command, args }) => ({
    MISTERMORPH_ACP_CURSOR_COMMAND: command,
    MISTERMORPH_ACP_CURSOR_ARGS: args.join(" "),
  });
  await checkReadsAFile(world, "cursor", startedBy(scriptedAgent("steps", [{ sh: "cat<token.txt" }])));
  await assert.rejects(checkReadsAFile(world, "cursor", startedBy(scriptedAgent("hello"))), /lacks the file's text/);
}, { runtimes: ["binary"] });
