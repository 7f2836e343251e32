// What each preset gives its agent, seen by the scripted agent in its place.
import assert from "node:assert/strict";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { withImports } from "../../lib/agents/imports.ts";
import { cureFor } from "../../lib/sandbox/backends/apparmor.ts";
import { makeRepository, shell, WORKING } from "../sandbox/support.ts";
import { cliTest, scriptedAgent } from "../support/cli.ts";
import { SPAWN, spawnScript } from "../support/wire.ts";

const ONCE = { runtimes: ["binary"], ignore: !WORKING.includes("bubblewrap") || !WORKING.includes("landlock") };

function configure(world, preset, agent, profile = {}) {
  world.config({ acp: { agents: [{ ...agent, preset, ...profile }] } });
}

/** What a command prints in the agent's place. */
async function printed(world, preset, sh, { flags = [], profile, ...options } = {}) {
  configure(world, preset, scriptedAgent("steps", [{ sh }]), profile);
  const { json } = await world.run([...SPAWN, "--json", ...flags, "Go"], options);
  assert.equal(json.error, "");
  return JSON.parse(json.output)[0].stdout;
}

/** All that the agent is sent. */
async function told(world, preset, flags = [], profile = {}) {
  configure(world, preset, scriptedAgent("prompt"), profile);
  const { json } = await world.run([...SPAWN, "--json", ...flags, "Go"]);
  assert.equal(json.error, "");
  return json.output;
}

const inHome = (world, path, content) =>
  world.write(join(world.home, path), typeof content === "string" ? content : JSON.stringify(content));

cliTest("cloud credentials go only to an agent that is set to use that cloud", async (world) => {
  inHome(world, ".aws/credentials", "aws-file ");
  const GOOGLE_APPLICATION_CREDENTIALS = inHome(world, "keys/google.json", "google-file ");
  const env = { AWS_SECRET_ACCESS_KEY: "aws-key", CLOUD_ML_REGION: "region", GOOGLE_APPLICATION_CREDENTIALS };
  const sh = "cat ~/.aws/credentials ~/keys/google.json; echo $AWS_SECRET_ACCESS_KEY $CLOUD_ML_REGION";
  const [aws, google] = ["aws-file aws-key", "google-file region"];
  for (
    const [preset, expected, more, [file, content] = ["unused", ""]] of [
      ["claude", "", { CLAUDE_CODE_USE_BEDROCK: "0" }],
      ["claude", aws, { CLAUDE_CODE_USE_BEDROCK: "1" }],
      ["claude", "", { CLAUDE_CODE_USE_BEDROCK: "1", AWS_BEARER_TOKEN_BEDROCK: "token" }],
      ["claude", google, {}, [".claude/settings.json", { env: { CLAUDE_CODE_USE_VERTEX: "1" } }]],
      ["gemini", "", {}],
      ["gemini", google, {}, [".gemini/.env", "\ufeffGOOGLE_GENAI_USE_VERTEXAI=true\r\n"]],
      ["codex", "", {}, [".codex/config.toml", '# model_provider = "amazon-bedrock"']],
      ["codex", aws, {}, [".codex/config.toml", 'model_provider = "amazon-bedrock"']],
      ["opencode", "", {}],
      ["opencode", aws, {}, [".config/opencode/opencode.jsonc", '{ "model": "amazon-bedrock/any", // mine\n}']],
    ]
  ) {
    inHome(world, file, content);
    const output = await printed(world, preset, sh, { env: { ...env, ...more } });
    assert.equal(output.trim(), expected, `${preset} ${JSON.stringify([more, content])}`);
  }
}, ONCE);

cliTest("what the user's settings name for a login comes along, and their other secrets do not", async (world) => {
  for (const name of ["key", "hook.sh", "token"]) inHome(world, `tools/${name}`, `${name} `);
  const env = { MODEL_KEY: "model", OTHER_TOKEN: "other" };
  const run = (preset, sh) => printed(world, preset, `${sh}; echo $MODEL_KEY $OTHER_TOKEN`, { env });
  const command = 'sh "$HOME/tools/hook.sh" --token ~/tools/token';
  inHome(world, ".claude/settings.json", { apiKeyHelper: "cat ~/tools/key", hooks: { Stop: [{ command }] } });
  assert.equal(await run("claude", "cd ~/tools; cat key hook.sh token"), "key hook.sh \n");

  inHome(world, ".codex/config.toml", '[model_providers.mine]\nenv_key = "MODEL_KEY"\n');
  inHome(world, ".codex/.env", "own ");
  assert.equal(await run("codex", "cat $CODEX_HOME/.env"), "own model\n");

  inHome(world, ".env", "GEMINI_API_KEY=gemini\nOTHER_TOKEN=other\n");
  assert.equal(await run("gemini", "printf $GEMINI_API_KEY"), "gemini\n");

  inHome(world, ".config/opencode/key", "beside ");
  inHome(world, ".config/opencode/opencode.json", {
    provider: { a: { options: { apiKey: "{file:./key}" } }, b: { options: { apiKey: "{env:MODEL_KEY}" } } },
    mcp: { c: { headers: { token: "{env:OTHER_TOKEN}" } } },
  });
  const named = `cat $(sed 's/.*{file:\\([^}]*\\)}.*/\\1/' $XDG_CONFIG_HOME/opencode/opencode.json)`;
  assert.equal(await run("opencode", named), "beside model\n");
}, ONCE);

cliTest("the user's instructions keep their imports, but none that the project chose", async (world) => {
  inHome(world, ".claude/CLAUDE.md", `@beside.md, \`@~/private.md\` @~/.netrc @${world.project}/notes.md`);
  inHome(world, ".claude/beside.md", "BESIDE @../deep/more.md");
  inHome(world, "deep/more.md", "DEEP @../.claude/beside.md");
  for (const name of ["private.md", ".netrc"]) inHome(world, name, "SECRET");
  world.write("notes.md", "@~/private.md");
  const text = await printed(world, "claude", "cat $CLAUDE_CONFIG_DIR/CLAUDE.md");
  assert.deepEqual(text.match(/BESIDE|DEEP|SECRET/g), ["BESIDE", "DEEP"]);
}, ONCE);

cliTest("a checkout's instructions and skills reach nothing that the agent may not read", async (world) => {
  makeRepository(world);
  world.write("AGENTS.md", "FOR-ALL");
  world.write(".agents/skills/top/SKILL.md", "---\ndescription: TOP-SKILL\n---\n");
  shell(world, "git add -A; git commit -qm second");
  const secret = world.write(join(world.outside, "SKILL.md"), "---\ndescription: SECRET\n---\n");
  for (const name of ["above.md", ".env", "sub/hidden.md"]) world.write(name, "SECRET");
  world.write("CLAUDE.md", "TOP @shared.md @.env");
  world.write("shared.md", "SHARED");
  world.write("sub/CLAUDE.md", `\ufeffOWN @../above.md @hidden.md @${secret}\r\n`);
  world.write("sub/.claude/rules/deep/one.md", "RULE");
  world.write("sub/.claude/skills/pay/SKILL.md", "---\ndescription: SKILL-TEXT\nauth_profiles: [api]\n---\n");
  symlinkSync("../above.md", join(world.project, "sub/CLAUDE.local.md"));
  symlinkSync(world.outside, join(world.project, "sub/.claude/skills/linked"));
  const sent = await told(world, "claude", ["--cwd", "sub"], { deny_paths: ["hidden.md"] });
  assert.deepEqual(sent.match(/TOP|SHARED|OWN|RULE|SKILL-TEXT|SECRET|auth_profiles/g), [
    ...["TOP", "SHARED", "OWN", "RULE", "SKILL-TEXT"],
  ]);
  const kept = await told(world, "codex", ["--cwd", "sub"], { read_roots: ["."] });
  assert.doesNotMatch(kept, /FOR-ALL|TOP-SKILL/);
  assert.match(await told(world, "codex", ["--cwd", "sub"]), /FOR-ALL.*TOP-SKILL/);
}, ONCE);

cliTest(
  "a checkout's settings are stopped in a copy, from a subfolder, in doctor and for old adapters",
  async (world) => {
    world.write(".opencode/plugins/planted.js", "planted");
    world.write(".claude/settings.json", "planted");
    world.write("sub/file", "");
    makeRepository(world);
    shell(world, "git add -A; git commit -qm second");
    const [sh, cwd] = ["cat .opencode/plugins/* ../.opencode/plugins/*", join(world.project, "sub")];
    for (const options of [{ flags: ["--worktree"] }, { flags: ["--worktree"], cwd }]) {
      assert.equal(await printed(world, "opencode", sh, options), "");
    }
    for (const backend of ["bubblewrap", "landlock"]) {
      const commit = `${sh}; touch ${backend}; git add .; git commit -qm ${backend}; git log -1 --format=%s`;
      assert.equal(await printed(world, "opencode", commit, { cwd, flags: ["--sandbox", backend] }), `${backend}\n`);
    }
    assert.equal(await printed(world, "opencode", sh, { profile: { trust_project: true } }), "planted");

    const older = scriptedAgent("steps", [{ sh: "cat .claude/settings.json" }], "@archkk/acp-claude");
    assert.equal(await printed(world, "claude", "", { profile: older }), "");

    configure(world, "opencode", scriptedAgent("hello"), { sandbox: "landlock" });
    const doctor = await world.run(["doctor", "--agent", "scripted"]);
    assert.match(doctor.stdout + doctor.stderr, /plugins[^]*--trust-project/);
    // What the agent's own switch stops need not be hidden.
    shell(world, "rm -r .opencode");
    world.write("opencode.json", '{ "mcp": {} }');
    assert.equal(
      await printed(world, "opencode", "printf $OPENCODE_DISABLE_PROJECT_CONFIG", { flags: ["--sandbox", "landlock"] }),
      "1",
    );
  },
  ONCE,
);

cliTest("a task file needs --trust-file to trust the checkout", async (world) => {
  configure(world, "claude", scriptedAgent("hello"));
  const batch = (trust_project, ...flags) => {
    const file = world.write("tasks.jsonl", JSON.stringify({ id: "a", task: "Go", agent: "scripted", trust_project }));
    return world.run(["acp", "batch", file, "--dry-run", ...flags]);
  };
  const { code, stderr } = await batch(true);
  assert.equal(code, 2);
  assert.match(stderr, /trusting the checkout.*--trust-file/);
  assert.deepEqual([(await batch(true, "--trust-file")).code, (await batch(false)).code], [0, 0]);
}, ONCE);

cliTest("extra roots go to an agent that takes them, and Codex's sandbox is off only inside ours", async (world) => {
  const availableModes = ["read-only", "auto", "full-access"].map((id) => ({ id }));
  const agentCapabilities = { sessionCapabilities: { additionalDirectories: {} } };
  const script = {
    initialize: [[{ reply: { protocolVersion: 1, agentCapabilities } }]],
    "session/new": [[{ reply: { sessionId: "s1", modes: { availableModes } } }]],
  };
  for (
    const [preset, flags, directories, mode] of [
      [undefined, [], [world.outside], "auto"],
      ["codex", [], undefined, "full-access"],
      ["codex", ["--permissions", "ask"], undefined, "read-only"],
      ["codex", ["--sandbox", "off", "--write-root", world.outside], [world.outside], "auto"],
    ]
  ) {
    const { sent } = await spawnScript(world, script, {
      flags: ["--read-root", world.outside, ...flags],
      profile: { preset, session_options: { mode: "auto" } },
    });
    assert.deepEqual([sent("session/new")[0].additionalDirectories, sent("session/set_mode")[0].modeId], [
      directories,
      mode,
    ]);
  }
}, ONCE);

Deno.test("withImports leaves text alone if nothing may be read, and ends however files import each other", () => {
  const text = fc.array(fc.constantFrom("@", "a.md", "b", "`", "```", " ", "\n", "\\", "../", "#", "$&"))
    .map((parts) => parts.join(""));
  fc.assert(
    fc.property(text, (text) => {
      assert.equal(withImports(text, "/nowhere/file", () => undefined), text);
      assert.ok(withImports(text, "/nowhere/file", () => text).length < 100_000);
    }),
    { seed: 1, numRuns: 200 },
  );
});

cliTest("the cure for AppArmor's rule is given only where that rule is on and to blame", async (world) => {
  const refused = "bwrap: setting up uid map: Permission denied";
  const [on, off] = [world.write("on", "1\n"), world.write("off", "0\n")];
  assert.match(await cureFor(refused, on), /apparmor_parser -r .*bwrap-userns-restrict/);
  for (const [output, file] of [[refused, off], [refused, `${on}-missing`], ["Unknown option --perms", on]]) {
    assert.equal(await cureFor(output, file), "it needs version 0.5 and user namespaces");
  }
}, { runtimes: ["binary"] });
