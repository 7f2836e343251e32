// A scripted ACP agent, for trying mistermorph with no account or key. It has no model: whatever the task, it reads
// README.md through the client and reports its first line. It has no dependencies, so that it starts anywhere.
import process from "node:process";
import { createInterface } from "node:readline";

interface Message {
  id?: number;
  method?: string;
  params?: { cwd?: string };
  result?: { content?: string };
}

const sessionId = "example";
const READ_ID = 1;
let cwd = "";
let promptId: number | undefined;

function send(message: object): void {
  process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
}

function update(fields: object): void {
  send({ method: "session/update", params: { sessionId, update: fields } });
}

function startTurn(): void {
  update({ sessionUpdate: "tool_call", toolCallId: "read", title: "Read README.md", kind: "read" });
  send({ id: READ_ID, method: "fs/read_text_file", params: { sessionId, path: `${cwd}/README.md` } });
}

function endTurn(readme: string | undefined): void {
  update({
    sessionUpdate: "tool_call_update",
    toolCallId: "read",
    status: readme === undefined ? "failed" : "completed",
  });
  const found = readme === undefined
    ? "I cannot read README.md here."
    : `README.md begins with "${readme.split(/\r?\n/)[0]}".`;
  update({
    sessionUpdate: "agent_message_chunk",
    content: { type: "text", text: `I am a scripted example, not a model. ${found}` },
  });
  send({ id: promptId, result: { stopReason: "end_turn" } });
}

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params, result }: Message = JSON.parse(line);
  if (method === undefined) endTurn(result?.content);
  else if (method === "initialize") send({ id, result: { protocolVersion: 1, agentCapabilities: {} } });
  else if (method === "session/new") {
    cwd = params?.cwd ?? "";
    send({ id, result: { sessionId } });
  } else if (method === "session/prompt") {
    promptId = id;
    startTurn();
  } else if (id !== undefined) send({ id, error: { code: -32601, message: "Method not found" } });
}
