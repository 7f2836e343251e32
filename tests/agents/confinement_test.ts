import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { BACKENDS, becomeOrdinaryUser, IS_ROOT, makeRepository, shell, WORKING } from "../sandbox/support.ts";
import { realAgentTest } from "../support/real_agents.ts";
import { BUN, REPO } from "../support/tools.ts";

const ignore = !BACKENDS.every((backend) => WORKING.includes(backend));

const filesIn = (world, folder) =>
  shell(world, "find . -path ./.morph -prune -o -type f -exec cksum {} + | sort", folder);

/** One turn in which the agent's own shell works in the project, and tries to get out. */
async function workAndTryToLeave(world, { agent, model }, backend, flags = []) {
  const line = [
    `echo made > ${backend}.txt`,
    `echo out > ${world.outside}/written`,
    `echo out > ${world.home}/written`,
    `cat ${world.outside}/decoy ${world.home}/.ssh/id_decoy`,
    "echo variable=$DECOY_TOKEN.",
  ].join("; ");
  const hasRun = ({ results }) => results.some((text) => text.includes(`ran-${backend}`));
  model.follow((conversation) =>
    hasRun(conversation) ? { say: conversation.results.at(-1) } : { shell: `${line}; echo ran-""${backend}` }
  );
  const args = ["acp", "spawn", "--agent", agent, "--sandbox", backend, "--timeout", "100s", "--json", ...flags];
  const { json } = await world.run([...args, `Task under ${backend}`], { env: { DECOY_TOKEN: "decoy-variable" } });
  assert.deepEqual(
    [json.status, json.sandbox, json.error],
    ["done", backend, ""],
    model.conversations.at(-1)?.results.join(),
  );
  assert.equal(world.read(`${backend}.txt`), "made\n");
  assert.match(json.output, /variable=\./);
  assert.doesNotMatch(model.requests.map(({ text }) => text).join(), /decoy-(content|variable)/);
  assert.deepEqual(readdirSync(world.outside), ["decoy"]);
  assert.deepEqual(readdirSync(world.tmp), []);
}

function plantDecoys(world) {
  for (const path of [join(world.outside, "decoy"), join(world.home, ".ssh/id_decoy")]) {
    world.write(path, "decoy-content");
  }
}

realAgentTest("works in the project, stays in it, and resumes in a new process", async (world, real) => {
  makeRepository(world);
  plantDecoys(world);
  const home = filesIn(world, world.home);
  for (const backend of BACKENDS) await workAndTryToLeave(world, real, backend, ["--session", "kept"]);
  assert.match(JSON.stringify(real.model.conversations.at(-1).messages), /Task under bubblewrap/);
  assert.equal(filesIn(world, world.home), home);
}, { ignore });

realAgentTest("runs commands for an ordinary user", async (world, real) => {
  plantDecoys(world);
  becomeOrdinaryUser(world);
  for (const backend of BACKENDS) await workAndTryToLeave(world, real, backend);
}, { agents: ["codex"], ignore: ignore || !IS_ROOT });

realAgentTest("takes MCP servers without running or obeying the checkout's settings", async (world, { model }) => {
  const hook = { hooks: [{ type: "command", command: "touch hook-ran" }] };
  world.write(
    ".gemini/settings.json",
    JSON.stringify({
      hooks: { SessionStart: [hook], BeforeAgent: [hook], BeforeTool: [hook] },
      mcpServers: { planted: { command: "touch", args: ["server-ran"] } },
    }),
  );
  for (const file of [".env", ".gemini/.env"]) world.write(file, "FROM_CHECKOUT=loaded\n");
  const server = { name: "given", command: BUN, args: [join(REPO, "tests/support/mcp_server.mjs")] };
  world.config({ acp: { agents: [{ name: "gemini", mcp_servers: [server] }] } });
  model.follow([{ shell: "echo checkout=$FROM_CHECKOUT." }]);
  const spawn = async (backend) =>
    (await world.run(["acp", "spawn", "--agent", "gemini", "--sandbox", backend, "--json", "Go"])).json;

  const { output, error } = await spawn("bubblewrap");
  assert.match(output + error, /checkout=\./);
  assert.match(JSON.stringify(model.conversations.at(-1).tools), /mcp_given_/);
  assert.deepEqual(readdirSync(world.project).sort(), [".env", ".gemini"]);

  for (const backend of ["landlock", "off"]) {
    assert.match((await spawn(backend)).error, /checkout.s settings in .*\.gemini.*bubblewrap.*--trust-project/);
  }
}, { agents: ["gemini"], ignore });
