import assert from "node:assert/strict";
import { join } from "node:path";
import { cliTest } from "../support/cli.ts";
import { spawnScript } from "../support/wire.ts";

const select = (id, values, more = {}) => ({
  id,
  type: "select",
  options: values.map((value) => ({ value, name: value })),
  ...more,
});
const offering = (session) => ({
  "session/new": [[{ reply: { sessionId: "s1", ...session } }]],
  "session/set_config_option": [[]],
});
const optionsSet = (sent) => sent("session/set_config_option").map(({ configId, value }) => [configId, value]);
const AUTH_REQUIRED = { fail: { code: -32000, message: "Authentication required" } };
const withAuth = (...authMethods) => ({
  initialize: [[{ reply: { protocolVersion: 1, authMethods } }]],
  authenticate: [[]],
});

cliTest("one task is initialize, session/new and one prompt", async (world) => {
  const { methods, sent } = await spawnScript(world, withAuth({ id: "api-key" }), {
    profile: { env: { OPENAI_API_KEY: "k" } },
  });
  assert.deepEqual(methods, ["initialize", "session/new", "session/prompt"]);
  const [{ protocolVersion, clientCapabilities: { fs, terminal } }] = sent("initialize");
  assert.deepEqual([protocolVersion, fs, terminal], [1, { readTextFile: true, writeTextFile: true }, true]);
  assert.deepEqual(sent("session/new"), [{ cwd: world.project, mcpServers: [] }]);
});

cliTest("authenticate is sent when asked for, with a method that needs nobody", async (world) => {
  const methods = withAuth({ id: "chat-gpt" }, { id: "api-key", type: "terminal" }, { id: "gemini-api-key" }, {
    id: "mine",
    type: "env_var",
    vars: [{ name: "MY_KEY" }],
  });
  for (const asking of ["session/new", "session/prompt"]) {
    const script = { ...methods, [asking]: [[AUTH_REQUIRED], [{ say: "in" }]] };
    const { json, sent } = await spawnScript(world, script, { profile: { env: { MY_KEY: "k", OPENAI_API_KEY: "k" } } });
    assert.deepEqual([json.status, sent("authenticate")], ["done", [{ methodId: "mine" }]]);
  }
  const { code, json, sent } = await spawnScript(world, { ...methods, "session/new": [[AUTH_REQUIRED]] }, {
    profile: { preset: "codex" },
  });
  assert.deepEqual([code, json.error_code, sent("authenticate")], [1, "auth_required", []]);
  assert.match(json.error, /codex login/);
});

cliTest("a sign-in that does not help is tried once", async (world) => {
  const { json, sent } = await spawnScript(world, {
    ...withAuth({ id: "cursor_login" }),
    "session/new": [[AUTH_REQUIRED]],
  });
  assert.deepEqual([json.error_code, sent("authenticate").length], ["auth_required", 1]);
});

cliTest("options go whole as _meta, and the declared ones are set, the model first", async (world) => {
  const grouped = { id: "llm", category: "model", options: [{ group: "g", options: [{ value: "big" }] }] };
  const script = {
    ...offering({ configOptions: [select("mode", ["plan", "build"]), grouped] }),
    "session/set_config_option": [[{
      reply: {
        configOptions: [select("mode", ["plan"]), { id: "fast", type: "boolean" }, select("web", ["on", "off"])],
      },
    }]],
  };
  const { sent } = await spawnScript(world, script, {
    profile: { session_options: { mode: "build", fast: true, web: false, custom: { a: [1] } } },
    flags: ["--option", "mode=plan", "--model", "big"],
  });
  assert.deepEqual(sent("session/new")[0]._meta, {
    mode: "plan",
    fast: true,
    web: false,
    custom: { a: [1] },
    model: "big",
  });
  assert.deepEqual(optionsSet(sent), [["llm", "big"], ["mode", "plan"], ["fast", true], ["web", "off"]]);
  assert.equal(sent("session/set_config_option")[2].type, "boolean");
});

cliTest("set_mode and set_model serve an agent with no options", async (world) => {
  const session = { modes: { availableModes: [{ id: "yolo" }] }, models: { availableModels: [{ modelId: "pro" }] } };
  const script = { ...offering(session), "session/set_mode": [[]], "session/set_model": [[]] };
  const { sent } = await spawnScript(world, script, { flags: ["--option", "mode=yolo", "--model", "pro"] });
  assert.deepEqual([sent("session/set_mode"), sent("session/set_model")], [[{ sessionId: "s1", modeId: "yolo" }], [{
    sessionId: "s1",
    modelId: "pro",
  }]]);
});

cliTest("what the agent does not offer is an error that lists what it does", async (world) => {
  for (
    const [flags, message] of [
      [["--option", "mode=turbo"], /not offer "turbo" for "mode". It offers: plan, build/],
      [["--option", "mdoe=plan"], /no option "mdoe": did you mean "mode"/],
      [["--model", "big"], /no option "model"/],
      [["--option", "plan"], /expected key=value/],
    ]
  ) {
    const { code, json, sent } = await spawnScript(
      world,
      offering({ configOptions: [select("mode", ["plan", "build"])] }),
      { flags },
    );
    assert.deepEqual([code, sent("session/prompt")], [2, []]);
    assert.match(json.error, message);
  }
});

const CLAUDE_OPTIONS = { permission_mode: "dontAsk", allowed_tools: ["Read", "Bash(git:*)"] };

cliTest("the @archkk adapters get their options under their own names", async (world) => {
  const turn = [[{ update: { sessionUpdate: "agent_message_chunk", content: [{ type: "text", text: "ok" }] } }]];
  for (
    const [preset, session_options, ids, expected] of [
      ["claude", CLAUDE_OPTIONS, ["model", "permission_mode", "allowed_tools"], Object.entries(CLAUDE_OPTIONS)],
      ["codex", { mode: "auto", reasoning_effort: "low" }, ["model", "reasoning_effort"], [[
        "reasoning_effort",
        "low",
      ]]],
    ]
  ) {
    const script = { ...offering({ configOptions: ids.map((id) => ({ id })) }), "session/prompt": turn };
    const { json, sent } = await spawnScript(world, script, { profile: { preset, session_options } });
    assert.deepEqual([json.output, optionsSet(sent)], ["ok", expected]);
  }
});

cliTest("today's adapters get the same options under today's names", async (world) => {
  const asks = {
    call: "session/request_permission",
    params: {
      toolCall: { title: "rm" },
      options: [{ optionId: "y", kind: "allow_once" }, { optionId: "n", kind: "reject_once" }],
    },
  };
  const claude = await spawnScript(world, {
    ...offering({ configOptions: [select("mode", ["auto", "default"])] }),
    "session/prompt": [[asks]],
  }, {
    profile: { preset: "claude", session_options: CLAUDE_OPTIONS },
  });
  assert.deepEqual([optionsSet(claude.sent), claude.replies[0].outcome.optionId], [[["mode", "default"]], "n"]);
  assert.deepEqual(claude.sent("session/new")[0]._meta.claudeCode.options.allowedTools, CLAUDE_OPTIONS.allowed_tools);
  const codex = await spawnScript(world, offering({ configOptions: [select("mode", ["read-only", "agent"])] }), {
    profile: { preset: "codex", session_options: { mode: "auto" } },
  });
  assert.deepEqual(optionsSet(codex.sent), [["mode", "agent"]]);
});

cliTest("--cwd moves the agent and its default roots", async (world) => {
  const [inside, above] = [world.write("sub/file", "in"), world.write("top", "out")];
  const read = (path) => ({ call: "fs/read_text_file", params: { path } });
  await spawnScript(world, [read(inside), read(above)], { flags: ["--cwd", "sub", "--read-root", "script.json"] });
  const messages = world.read("sub/wire.jsonl").trimEnd().split("\n").map((line) => JSON.parse(line));
  assert.equal(messages[1].params.cwd, join(world.project, "sub"));
  assert.deepEqual([messages[3].result, messages[4].error.code], [{ content: "in" }, -32602]);
});

cliTest("a root that takes in HOME must be spelled out", async (world) => {
  for (
    const [options, message] of [
      [{ cwd: world.home }, /takes in your whole home folder.*--write-root \//],
      [{ cwd: "/", flags: ["--read-only"] }, /takes in your whole home folder.*--read-root \//],
      [{ profile: { read_roots: ["~"] } }, /read root "~"/],
      [{ flags: ["--write-root", "nowhere"] }, /"nowhere".*does not exist/],
      [{ flags: ["--read-only", "--write-root", "."] }, /together/],
    ]
  ) {
    const { code, json } = await spawnScript(world, [], options);
    assert.equal(code, 2);
    assert.match(json.error, message);
  }
  const { json } = await spawnScript(world, [{ say: "ok" }], {
    cwd: world.home,
    flags: ["--write-root", world.home, "--read-root", world.project],
  });
  assert.equal(json.error, "");
});
