// An ACP agent whose task is a shell line. It says what the line prints, and crashes if the line fails.
// Its arguments, if any, are a line to run first.
import { spawn } from "node:child_process";
import { once } from "node:events";
import process from "node:process";
import { createInterface } from "node:readline";

const send = (message) =>
  new Promise((sent) => process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`, sent));
const update = (fields) => send({ method: "session/update", params: { sessionId: "s1", update: fields } });

async function answer({ prompt }) {
  const [line] = prompt.at(-1).text.split("\n\n");
  const shell = spawn("/bin/sh", ["-ec", [...process.argv.slice(2), line].join("\n")], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  const closed = once(shell, "close");
  for await (const text of shell.stdout.setEncoding("utf8")) {
    await update({ sessionUpdate: "agent_message_chunk", content: { type: "text", text } });
  }
  const [code] = await closed;
  if (code !== 0) process.exit(code ?? 1);
  await update({ sessionUpdate: "tool_call", toolCallId: "sh", title: "Shell", status: "completed" });
  await update({ sessionUpdate: "usage_update", cost: { amount: 0.25, currency: "USD" } });
  return { stopReason: "end_turn", usage: { totalTokens: 1200 } };
}

const methods = {
  initialize: () => ({ protocolVersion: 1, agentCapabilities: { sessionCapabilities: { resume: {} } } }),
  "session/new": () => ({ sessionId: "s1" }),
  "session/resume": () => ({}),
  "session/prompt": answer,
  "session/cancel": () => process.exit(0),
};

createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  send({ id, result: await methods[method]?.(params) ?? {} });
});
