// `fetch` and the MCP tools, against an API on loopback that echoes the key at the end of each body.
import { Client } from "@modelcontextprotocol/client";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { KIB, MIB } from "../../lib/base/text.ts";
import { BUN } from "../../tests/support/tools.ts";
import type { Stage, Workload } from "./harness/workload.ts";

const KEY = "sk-bench-7Hq2Lx9Zt4Vb8Nc1Rw6Yd3Mf5";
const RECORD = '{"id":4211,"status":"sent","note":"Paid in full\\nsee \\"terms\\"","url":"https://a.test/?q=a%20b"},\n';
const MARKUP = '<div class="row"><p>Some <b>ordinary</b> text &amp; a <a href="/docs/start">link</a>.</p></div>\n';

/** Starts the API, and gives its URL and a config whose profile `api` may call it. */
async function serveApi(stage: Stage, bytes: number, unit = RECORD): Promise<{ url: string; config: object }> {
  const body = Buffer.from(unit.repeat(Math.floor(bytes / unit.length)) + KEY);
  const server = createServer((request, response) => {
    const status = request.headers.authorization === `Bearer ${KEY}` ? 200 : 401;
    response.writeHead(status, { "content-type": unit === MARKUP ? "text/html" : "application/json" }).end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  stage.defer(() => server.close());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  const allow = { url_prefixes: [url], methods: ["GET"], deny_private_ips: false };
  const config = {
    secrets: { allow_profiles: ["api"] },
    auth_profiles: { api: { credential: { secret: "${API_KEY}" }, allow } },
    tools: { url_fetch: { max_bytes: 10 * MIB } },
  };
  return { url, config };
}

function fetching(name: string, bytes: number, { unit = RECORD, download = false, pattern = "" } = {}): Workload {
  return {
    name,
    async setUp(stage) {
      const { url, config } = await serveApi(stage, bytes, unit);
      stage.config({ ...config, ...pattern && { guard: { redaction: { patterns: [{ name: "one", re: pattern }] } } } });
      const file = join(stage.project, "saved");
      return {
        ours: {
          args: ["fetch", "--auth-profile", "api", ...download ? ["--output", file] : [], url],
          env: { API_KEY: KEY },
          check(stdout) {
            const text = download ? readFileSync(file, "latin1") : stdout;
            assert.ok(text.length > bytes / 4 && text.trimEnd().endsWith("[redacted]"), text.slice(-200));
          },
        },
      };
    },
  };
}

/** The scripted agent calls the tool, one call after another, and says each reply. */
function fetchingOverMcp(name: string, calls: number, bytes: number): Workload {
  return {
    name,
    async setUp(stage) {
      const { url, config } = await serveApi(stage, bytes);
      const script = {
        initialize: [[{ reply: { protocolVersion: 1, agentCapabilities: { mcpCapabilities: { http: true } } } }]],
        "session/prompt": [Array(calls).fill({ urlFetch: { url, auth_profile: "api" } })],
      };
      const args = [stage.agent, "wire", stage.write("script.json", JSON.stringify(script))];
      stage.config({ ...config, acp: { agents: [{ name: "scripted", command: BUN, args }] } });
      return {
        ours: {
          args: ["acp", "spawn", "--agent", "scripted", "--auth-profile", "api", "--json", "Call the API"],
          env: { API_KEY: KEY },
          check(stdout) {
            const { output } = JSON.parse(stdout);
            assert.ok(output.length > calls * bytes, output.slice(0, 200));
            assert.equal(output.split("[redacted]").length - 1, calls);
          },
        },
      };
    },
  };
}

/** The official client starts `mcp`, calls one tool `calls` times, and leaves. */
function servingHost(name: string, tool: "url_fetch" | "read_skill" | "acp_spawn", calls: number, bytes = 0): Workload {
  return {
    name,
    async setUp(stage) {
      const { url, config } = await serveApi(stage, bytes);
      const skill = `---\ndescription: Bills\nauth_profiles: [api]\n---\n${RECORD.repeat(bytes / RECORD.length)}End`;
      if (tool === "read_skill") stage.write(join(stage.home, ".morph/skills/bills/SKILL.md"), skill);
      const agents = [{ name: "scripted", command: BUN, args: [stage.agent, "hello"] }];
      stage.config({ ...config, acp: { agents } });
      const { input, expected } = {
        url_fetch: { input: { url, auth_profile: "api" }, expected: '[redacted]"}' },
        read_skill: { input: { name: "bills" }, expected: "\nEnd" },
        acp_spawn: { input: { agent: "scripted", task: "Greet" }, expected: '"status":"done"' },
      }[tool];
      let results: unknown[] = [];
      return {
        ours: {
          args: ["mcp", "--auth-profile", "api"],
          env: { API_KEY: KEY, MISTER_MORPH_TOOLS_ACP_SPAWN_ENABLED: "true" },
          async talk(toServer, fromServer) {
            const client = new Client({ name: "bench", version: "1" });
            // The client's own transport would start the process itself, and both ends frame messages alike.
            await client.connect(new StdioServerTransport(fromServer, toServer));
            for (results = []; results.length < calls;) {
              const { content: [part] } = await client.callTool({ name: tool, arguments: input });
              results.push(part?.type === "text" && part.text.includes(expected) || part);
            }
            toServer.end();
          },
          check: () => assert.deepEqual(results, Array(calls).fill(true)),
        },
      };
    },
  };
}

export default [
  fetching("Fetch 2 KiB of JSON", 2 * KIB),
  fetching("Fetch 5 MiB of JSON", 5 * MIB),
  fetching("Fetch 500 KiB of HTML, as text", 500 * KIB, { unit: MARKUP }),
  fetching("Fetch 5 MiB of backslashes", 5 * MIB, { unit: "\\" }),
  ...[500 * KIB, 5000 * KIB].map((bytes) =>
    fetching(`Fetch ${bytes / KIB} KiB of HTML, with a pattern`, bytes, { unit: MARKUP, pattern: "(?i)some\\s+\\w+" })
  ),
  fetching("Download 50 MiB", 50 * MIB, { download: true }),
  fetchingOverMcp("A delegate fetches 2 KiB over MCP", 1, 2 * KIB),
  fetchingOverMcp("A delegate fetches 2 KiB over MCP, 500 times", 500, 2 * KIB),
  fetchingOverMcp("A delegate fetches 5 MiB over MCP", 1, 5 * MIB),
  servingHost("An MCP host fetches 2 KiB", "url_fetch", 1, 2 * KIB),
  servingHost("An MCP host fetches 5 MiB", "url_fetch", 1, 5 * MIB),
  servingHost("An MCP host reads a skill of 20 KiB, 500 times", "read_skill", 500, 20 * KIB),
  servingHost("An MCP host delegates 10 tasks", "acp_spawn", 10),
];
