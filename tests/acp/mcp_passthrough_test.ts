import assert from "node:assert/strict";
import { cliTest } from "../support/cli.ts";
import { spawnScript } from "../support/wire.ts";

const taking = (mcpCapabilities) => ({
  initialize: [[{ reply: { protocolVersion: 1, agentCapabilities: { mcpCapabilities } } }]],
});
const withFile = (
  world,
  mcpServers,
) => ["--mcp-config", world.write("mcp.json", `\ufeff${JSON.stringify({ mcpServers })}`)];

cliTest("servers from the profile and from --mcp-config reach the agent", async (world) => {
  const { sent } = await spawnScript(world, taking({ http: true, sse: true }), {
    profile: {
      mcp_servers: [{ name: "local", command: "/bin/cat", args: ["-u"], env: { A: "1" } }, {
        name: "web",
        url: "https://replaced.example",
      }],
    },
    flags: withFile(world, {
      web: { url: "https://mcp.example/v1", headers: { Authorization: "Bearer ${TOKEN}" }, autoApprove: [] },
      feed: { type: "sse", url: "https://mcp.example/sse" },
      off: { command: "${UNSET}", disabled: true },
    }),
    env: { TOKEN: "abc" },
  });
  assert.deepEqual(sent("session/new")[0].mcpServers, [
    { name: "local", command: "/bin/cat", args: ["-u"], env: [{ name: "A", value: "1" }] },
    {
      type: "http",
      name: "web",
      url: "https://mcp.example/v1",
      headers: [{ name: "Authorization", value: "Bearer abc" }],
    },
    { type: "sse", name: "feed", url: "https://mcp.example/sse", headers: [] },
  ]);
});

cliTest("a server that cannot be used is an error, never a skip", async (world) => {
  for (
    const [server, errorCode, message] of [
      [
        { type: "sse", url: "https://mcp.example" },
        "mcp_unsupported",
        /"one" over sse: the agent takes only stdio and http/,
      ],
      [{ command: "no-such-server" }, "invalid_request", /"no-such-server" not found/],
      [{ comand: "cat" }, "invalid_request", /did you mean "command"/],
      [{ command: "cat", url: "https://mcp.example" }, "invalid_request", /either a command or a url/],
      [{ url: "https://mcp.example", headers: { A: "${UNSET}" } }, "invalid_request", /UNSET is not set/],
      [{ url: "https://mcp.example", headers: { A: "a\r\nB: b" } }, "invalid_request", /Invalid header "A"/],
    ]
  ) {
    const { json, sent } = await spawnScript(world, taking({ http: true }), {
      flags: withFile(world, { one: server }),
    });
    assert.deepEqual([json.error_code, sent("session/new")], [errorCode, []]);
    assert.match(json.error, message);
  }
});
