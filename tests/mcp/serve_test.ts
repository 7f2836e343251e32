import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import assert from "node:assert/strict";
import { join } from "node:path";
import { Redactor } from "../../lib/broker/redactor.ts";
import { serveOnLoopback } from "../../lib/mcp/loopback.ts";
import { BUN, cliTest, RUNTIMES, until } from "../support/cli.ts";

const SERVER = join(import.meta.dirname, "sample_server.ts");
const COMMANDS = { binary: [BUN, SERVER], deno: [...RUNTIMES.deno.slice(0, -1), SERVER] };
const PROTOCOLS = { 2025: "legacy", 2026: { pin: "2026-07-28" } };

async function connect(world, transport, mode) {
  const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode } });
  await client.connect(transport);
  world.defer(() => client.close());
  return client;
}

/** Starts `wait`, and resolves once the last of its progress has arrived. */
async function startWaiting(client, text) {
  const [controller, messages] = [new AbortController(), []];
  const options = { signal: controller.signal, onprogress: ({ message }) => messages.push(message) };
  client.callTool({ name: "wait", arguments: { text } }, options).catch(() => {});
  await until(() => messages.at(-1)?.endsWith(" 1000"));
  return { messages, cancel: () => controller.abort() };
}

async function exercise(client, output) {
  assert.equal(client.getServerVersion().name, "mistermorph");
  const { tools } = await client.listTools();
  assert.deepEqual(tools.map(({ name }) => name), ["echo", "fail", "wait"]);
  assert.deepEqual(tools[0].inputSchema.required, ["text"]);
  const call = async (name, text) => {
    const { isError = false, content } = await client.callTool({ name, arguments: { text } });
    return [isError, content[0].text];
  };
  assert.deepEqual(await call("echo", "日本 hidden-value"), [false, '{"text":"日本 [redacted]"}']);
  assert.equal((await call("echo", "é".repeat(500_000)))[1].length, 500_011);
  assert.deepEqual(await call("fail", "bad hidden-value"), [true, "bad [redacted]"]);
  assert.match((await call("echo", 7)).join(), /^true,Invalid arguments for echo: text is 7/);
  await assert.rejects(call("missing", ""), /no tool "missing"/);

  const { messages, cancel } = await startWaiting(client, "hidden-value");
  assert.equal(messages[0], "[redacted] 1");
  assert.ok(messages.length < 1000);
  cancel();
  await until(() => output.stderr.includes("cleaned up hidden-value"));
}

for (const [year, mode] of Object.entries(PROTOCOLS)) {
  cliTest(`MCP ${year} over stdio: calls, progress, cancellation, and cleanup when the host leaves`, async (world) => {
    const [command, ...args] = [...COMMANDS[world.runtime], "stdio"];
    const transport = new StdioClientTransport({ command, args, env: world.env, stderr: "pipe" });
    const output = { stderr: "" };
    transport.stderr.on("data", (text) => output.stderr += text);
    const client = await connect(world, transport, mode);
    await exercise(client, output);
    await startWaiting(client, "last");
    await client.close();
    await until(() => output.stderr.includes("cleaned up last"));
  });

  cliTest(`MCP ${year} over HTTP: calls, progress, cancellation, and cleanup on close`, async (world) => {
    const { child, output, done } = world.start(["http"], { command: COMMANDS[world.runtime] });
    const { url, headers } = JSON.parse(await until(() => output.stdout, () => output.stderr));
    const open = () =>
      connect(world, new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }), mode);
    await exercise(await open(), output);

    // Both calls have the same request id.
    const first = await startWaiting(await open(), "first");
    await startWaiting(await open(), "second");
    first.cancel();
    await until(() => output.stderr.includes("cleaned up first"));
    assert.doesNotMatch(output.stderr, /second/);
    child.stdin.end();
    assert.match((await done).stderr, /cleaned up second/);
  });
}

Deno.test("the loopback server takes only its own token, and is gone once closed", async () => {
  const [server, other] = await Promise.all([1, 2].map(() => serveOnLoopback([], { redactor: new Redactor([]) })));
  const post = async (headers, body = '{"jsonrpc":"2.0","id":1,"method":"tools/list"}') => {
    const usual = { "content-type": "application/json", accept: "application/json, text/event-stream" };
    const response = await fetch(server.url, { method: "POST", headers: { ...usual, ...headers }, body });
    await response.text();
    return response.status;
  };
  try {
    assert.equal(await post(server.headers), 200);
    assert.equal(await post({}), 401);
    assert.equal(await post(other.headers), 401);
    assert.equal(await post({ ...server.headers, origin: "https://page.test" }), 403);
    assert.equal(await post(server.headers, "{"), 400);
  } finally {
    await Promise.all([server.close(), other.close()]);
  }
  await assert.rejects(post(server.headers));
});
