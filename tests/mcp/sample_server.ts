// Serves a few tools over the transport that the first argument names. What happens to them is told on stderr.
import { once } from "node:events";
import process from "node:process";
import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod";
import { Redactor } from "../../lib/broker/redactor.ts";
import { serveOnLoopback } from "../../lib/mcp/loopback.ts";
import { serveOverStdio } from "../../lib/mcp/stdio.ts";
import { defineTool } from "../../lib/tools/tool.ts";

const tell = (line) => process.stderr.write(`${line}\n`);
const schema = z.strictObject({ text: z.string() });
const tools = Object.entries({
  echo: ({ text }) => ({ text }),
  fail({ text }) {
    throw new Error(text);
  },
  async wait({ text }, { signal, progress }) {
    for (let step = 1; step <= 1000; step++) progress(`${text} ${step}`);
    await once(signal, "abort");
    await sleep(20);
    tell(`cleaned up ${text}`);
    return "stopped";
  },
}).map(([name, run]) => defineTool({ name, description: `The ${name} tool`, schema, run }));

const options = { redactor: new Redactor(["hidden-value"]) };
if (process.argv[2] === "stdio") {
  await serveOverStdio(tools, { ...options, input: process.stdin, output: process.stdout });
} else {
  const server = await serveOnLoopback(tools, options);
  process.stdout.write(`${JSON.stringify(server)}\n`);
  await once(process.stdin.resume(), "end");
  await server.close();
}
process.exit(0);
