import assert from "node:assert/strict";
import { join } from "node:path";
import { WORKING } from "../sandbox/support.ts";
import { realAgentTest } from "../support/real_agents.ts";

const spawn = async (world, agent, ...flags) =>
  (await world.run(["acp", "spawn", "--agent", agent, "--json", ...flags, "Go"])).json;
const profile = (world, entry) => world.config({ acp: { agents: [entry] } });

realAgentTest("dontAsk runs what allowed_tools lists and refuses the rest", async (world, { agent, model }) => {
  profile(world, { name: agent, session_options: { permission_mode: "dontAsk", allowed_tools: ["Read", "Write"] } });
  world.write(".claude/settings.json", JSON.stringify({ permissions: { allow: ["Bash"] } }));
  model.follow([{ write: join(world.project, "listed"), content: "x" }, { shell: "touch unlisted" }, {
    shell: "ls",
  }]);
  const { error, denied } = await spawn(world, agent);
  assert.deepEqual([error, world.exists("listed"), world.exists("unlisted")], ["", true, false]);
  assert.deepEqual(denied.map(({ target }) => target), ["touch unlisted", "ls"]);
}, { agents: ["claude"] });

realAgentTest("permissions: deny makes the agent ask, and refuses", async (world, { agent, model }) => {
  model.follow([{ write: join(world.project, "created"), content: "x" }]);
  const { denied } = await spawn(world, agent, "--permissions", "deny");
  assert.deepEqual([world.exists("created"), denied.map(({ reason }) => reason)], [false, ["permissions is deny"]]);
});

realAgentTest(
  "mode: auto is taken, and a model error that ends the turn normally is a failure",
  async (world, { agent, model }) => {
    profile(world, { name: agent, session_options: { mode: "auto", reasoning_effort: "high" } });
    model.follow(() => ({ status: 400, message: "Scripted outage" }));
    const { error_code, output } = await spawn(world, agent);
    assert.equal(error_code, "agent_error");
    assert.match(output, /Scripted outage/);
    assert.ok(model.requests.some(({ body }) => body?.reasoning?.effort === "high"));
  },
  { agents: ["codex"] },
);

realAgentTest(
  "the built-in provider is signed in with the key, which is not left on disk",
  async (world, { agent, model }) => {
    const settings = world.read(join(world.home, ".codex/config.toml"));
    world.write(
      join(world.home, ".codex/config.toml"),
      settings.replace('model_provider = "fake"', `openai_base_url = "${model.url}/v1"`),
    );
    model.follow([{ say: "Signed in" }]);
    const { error, final_message } = await spawn(world, agent);
    assert.deepEqual([error, final_message, world.exists(join(world.home, ".codex/auth.json"))], [
      "",
      "Signed in",
      false,
    ]);
  },
  { agents: ["codex"] },
);

realAgentTest("plan mode changes nothing and answers with the plan, signed in by apiKeyHelper", async (world, real) => {
  delete world.env.ANTHROPIC_API_KEY;
  world.write(join(world.home, "tools/key.sh"), "#!/bin/sh\necho helper-key\n", { mode: 0o700 });
  world.write(join(world.home, ".claude/settings.json"), JSON.stringify({ apiKeyHelper: "~/tools/key.sh" }));
  world.write(join(world.home, ".claude/CLAUDE.md"), "@~/notes/style.md");
  world.write(join(world.home, "notes/style.md"), "RULE-OF-THE-USER");
  const { agent, model } = real;
  model.follow(({ turn, messages }) =>
    [
      { write: join(world.project, "created"), content: "x" },
      { write: /\/[^\s"]*\/plans\/[\w-]+\.md/.exec(JSON.stringify(messages))[0], content: "First this, then that" },
      { tool: "ExitPlanMode" },
      { shell: "touch created" },
    ][turn] ?? { say: "Done" }
  );
  const { error, final_message, denied } = await spawn(world, agent, "--option", "mode=plan");
  assert.deepEqual([error, final_message, world.exists("created")], ["", "First this, then that", false]);
  assert.deepEqual(denied.map(({ action }) => action), ["edit", "switch_mode"]);
  assert.match(JSON.stringify(model.requests.map(({ headers }) => headers)), /helper-key/);
  assert.match(JSON.stringify(model.conversations[0].messages), /RULE-OF-THE-USER/);
}, { agents: ["claude"] });

realAgentTest("deny still makes it ask, in any mode and where its own sandbox cannot start", async (world, real) => {
  const { agent, model } = real;
  profile(world, { name: agent, sandbox: "landlock", session_options: { mode: "auto" } });
  model.follow([{ shell: "touch created" }, { write: join(world.project, "created"), content: "x" }]);
  const { denied } = await spawn(world, agent, "--permissions", "deny");
  assert.deepEqual([world.exists("created"), denied.map(({ reason }) => reason)], [false, ["permissions is deny"]]);
  assert.match(JSON.stringify(model.conversations[0].messages), /escalated permissions for every command/);
  assert.match((await spawn(world, agent, "--option", "mode=read-only")).error, /own sandbox.*--read-only/);
}, { agents: ["codex"], ignore: !WORKING.includes("landlock") });
