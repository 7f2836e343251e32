import { once } from "node:events";
import { createServer } from "node:http";
import { agent } from "@agentclientprotocol/sdk";
import { createNodeHttpHandler, createNodeWebSocketUpgradeHandler } from "@agentclientprotocol/sdk/experimental/node";
import { AcpServer } from "@agentclientprotocol/sdk/experimental/server";
import { WebSocketServer } from "ws";

export const sessionId = "remote-1";

/** The SDK's own server on loopback, with `turn` as its agent. It admits one token. */
export async function serve(world, scheme, turn, token = "letmein") {
  const cancelled = Promise.withResolvers();
  const acp = new AcpServer({
    createAgent: () =>
      agent({ name: "remote" })
        .onRequest("initialize", () => ({ protocolVersion: 1, agentCapabilities: {} }))
        .onRequest("session/new", () => ({ sessionId }))
        .onNotification("session/cancel", () => cancelled.resolve())
        .onRequest("session/prompt", async ({ client }) => {
          const say = (text) =>
            client.notify("session/update", {
              sessionId,
              update: { sessionUpdate: "agent_message_chunk", content: { type: "text", text } },
            });
          return { stopReason: await turn({ say, client, cancelled: cancelled.promise }) ?? "end_turn" };
        }),
  });
  const admits = (request) => request.headers.authorization === "Bearer letmein";
  const [onRequest, onUpgrade] = [
    createNodeHttpHandler(acp),
    createNodeWebSocketUpgradeHandler(acp, new WebSocketServer({ noServer: true })),
  ];
  const sockets = new Set();
  const server = createServer((request, response) =>
    admits(request) ? onRequest(request, response) : response.writeHead(401).end()
  )
    .on(
      "upgrade",
      (request, socket, head) =>
        admits(request) ? onUpgrade(request, socket, head) : socket.end("HTTP/1.1 401 Unauthorized\r\n\r\n"),
    )
    .on("connection", (socket) => sockets.add(socket));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const drop = () => (server.close(), sockets.forEach((socket) => socket.destroy()));
  world.defer(() => (drop(), acp.close()));
  const url = `${scheme}://127.0.0.1:${server.address().port}/acp`;
  world.config({ acp: { agents: [{ name: "far", url, headers: { Authorization: `Bearer ${token}` } }] } });
  return { drop, port: server.address().port };
}
