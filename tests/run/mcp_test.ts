import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { dirname, join } from "node:path";
import { apiConfig, KEY, startApi } from "../broker/api.ts";
import { cliTest, scriptedAgent, until } from "../support/cli.ts";
import { processesWith } from "../support/wire.ts";
import { BINARY_ONLY, installSkill, withAgents } from "./support.ts";

async function connect(world, { flags = [], cwd = world.project } = {}) {
  const [command, ...args] = [...world.command, "mcp", ...flags];
  const client = new Client({ name: "test", version: "1" });
  await client.connect(new StdioClientTransport({ command, args, cwd, env: world.env, stderr: "ignore" }));
  world.defer(() => client.close());
  const call = async (name, input, options) => {
    const { isError, content: [{ text }] } = await client.callTool({ name, arguments: input }, options);
    return isError ? `error: ${text}` : text;
  };
  return { client, call, names: (await client.listTools()).tools.map(({ name }) => name).sort() };
}

cliTest("mcp serves the skills, url_fetch and acp_spawn to the official client", async (world) => {
  await using api = await startApi();
  world.env.API_KEY = KEY;
  const file = installSkill(world, "billing", "auth_profiles: [api]");
  installSkill(world, "unloaded");
  world.write(join(dirname(file), "notes/more.md"), "More");
  world.config({ ...apiConfig(api.origin), ...withAgents(scriptedAgent("prompt")), skills: { load: ["billing"] } });
  const { client, call, names } = await connect(world);
  assert.deepEqual(names, ["acp_spawn", "list_skills", "read_skill", "url_fetch"]);
  assert.match(client.getInstructions(), /Use it for billing work/);

  assert.deepEqual(JSON.parse(await call("list_skills", {})).skills.map(({ id }) => id), ["billing"]);
  assert.equal(JSON.parse(await call("list_skills", { query: "mail" })).total, 0);
  assert.match(await call("read_skill", { name: "Billing" }), /The body of billing/);
  assert.equal(await call("read_skill", { name: "billing", path: "notes/more.md" }), "More");
  assert.match(await call("read_skill", { name: "unloaded" }), /^error: Unknown skill/);
  for (const path of ["../unloaded/SKILL.md", "../../config.yaml", world.write("a.txt", "a")]) {
    assert.match(await call("read_skill", { name: "billing", path }), /^error: .*outside the read roots/);
  }

  const fetched = await call("url_fetch", { url: `${api.origin}/v1/echo`, auth_profile: "api" });
  assert.equal(api.requests[0].headers.authorization, `Bearer ${KEY}`);
  assert.match(JSON.parse(fetched).body, /^\[redacted\]/);
  assert.match(
    await call("url_fetch", { url: `${api.origin}/admin`, auth_profile: "api" }),
    /^error: .*outside the URL/,
  );

  await call("acp_spawn", { agent: "scripted", task: "Remember the word plum", session: "work" });
  const { status, output } = JSON.parse(await call("acp_spawn", { agent: "scripted", task: "Next", session: "work" }));
  assert.equal(status, "done");
  assert.match(output, /plum[^]*Next/);
  assert.match(await call("acp_spawn", { agent: "scripted", task: "Go", cwd: "/" }), /^error: .*outside the agent's/);
});

cliTest("mcp reports an agent's progress, and cancelling the call or leaving ends the agent", async (world) => {
  const update = { sessionUpdate: "tool_call", toolCallId: "1", title: "Reading the code", status: "in_progress" };
  const mark = crypto.randomUUID();
  world.config(withAgents(scriptedAgent("steps", [{ update }, { sleep: 600_000 }, { say: mark }])));
  const { client, call } = await connect(world, { flags: ["--events", "events.jsonl"] });
  const cancelled = () => world.read("events.jsonl").split('"error_code":"cancelled"').length - 1;
  const start = async () => {
    const [controller, messages] = [new AbortController(), []];
    const options = { signal: controller.signal, onprogress: ({ message }) => messages.push(message) };
    call("acp_spawn", { agent: "scripted", task: "Work" }, options).catch(() => {});
    await until(() => messages.includes("scripted: Reading the code"));
    assert.ok(processesWith(mark).length > 0);
    return controller;
  };
  (await start()).abort();
  await until(() => cancelled() === 1 && processesWith(mark).length === 0);
  await start();
  await client.close();
  await until(() => cancelled() === 2 && processesWith(mark).length === 0);
});

cliTest("mcp starts in the home folder with no config, and saves no download there", async (world) => {
  const { call, names } = await connect(world, { cwd: world.home });
  assert.deepEqual(names, ["list_skills", "read_skill", "url_fetch"]);
  assert.match(await call("url_fetch", { url: "http://127.0.0.1/", download_path: "a" }), /no folder for downloads/);
}, BINARY_ONLY);

cliTest("what the user changes while mcp serves is left as it is", async (world) => {
  await using api = await startApi();
  world.env.API_KEY = KEY;
  installSkill(world, "billing", "auth_profiles: [api]");
  world.config(apiConfig(api.origin));
  execFileSync("git", ["init", "-q", world.project]);
  const { client, call } = await connect(world);
  const download = (path) => call("url_fetch", { url: `${api.origin}/v1`, auth_profile: "api", download_path: path });
  await call("read_skill", { name: "billing" });
  await download("saved.txt");
  assert.match(await download(".git/hooks/pre-push"), /^error: .*protected/);
  execFileSync("git", ["-C", world.project, "config", "core.editor", "vim"]);
  execFileSync("git", ["init", "-q", join(world.project, "new")]);
  world.write("new/.git/hooks/pre-commit", "mine");
  await client.close();
  assert.deepEqual([world.read("saved.txt"), world.read("new/.git/hooks/pre-commit")], ["ok", "mine"]);
  assert.match(world.read(".git/config"), /editor = vim/);
}, BINARY_ONLY);
