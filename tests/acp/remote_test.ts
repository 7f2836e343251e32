import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import process from "node:process";
import { setTimeout as sleep } from "node:timers/promises";
import { createServer as createTlsServer } from "node:tls";
import { cliTest, until } from "../support/cli.ts";
import { serve, sessionId } from "../support/remote_agent.ts";

const SPAWN = ["acp", "spawn", "--agent", "far", "--json"];

for (const scheme of ["http", "ws"]) {
  cliTest(
    `a remote agent over ${scheme} gets the same callback policy, and the envelope says remote`,
    async (world) => {
      const [inside, outside] = [world.write("notes", "inside"), world.write(join(world.outside, "secret"), "outside")];
      await serve(world, scheme, async ({ say, client }) => {
        for (const path of [inside, outside]) {
          await say(
            await client.request("fs/read_text_file", { sessionId, path }).then(
              ({ content }) => content,
              () => " refused",
            ),
          );
        }
      });
      const { code, json, stderr } = await world.run([...SPAWN, "Go"]);
      assert.deepEqual(
        [code, json.output, json.sandbox, json.denied.length],
        [0, "inside refused", "remote", 1],
        stderr,
      );
    },
  );

  cliTest(
    `over ${scheme}, a signal cancels the turn, and a dropped connection keeps the partial text`,
    async (world) => {
      const { drop } = await serve(world, scheme, async ({ say, cancelled }) => {
        await say("Partly");
        await (world.exists("again") ? new Promise(() => {}) : cancelled);
        return "cancelled";
      });
      const startAndHear = async (events) => {
        const run = world.start([...SPAWN, "--events", events, "Go"]);
        await until(() => world.exists(events) && world.read(events).includes("Partly"));
        return run;
      };
      const interrupted = await startAndHear("first");
      process.kill(interrupted.child.pid, "SIGTERM");
      const ended = await interrupted.done;
      assert.deepEqual([ended.code, ended.json.output], [143, "Partly"]);
      const dropped = await startAndHear("again");
      drop();
      const { code, json } = await dropped.done;
      assert.deepEqual([code, json.error_code, json.output], [1, "connection_lost", "Partly"]);
    },
  );

  cliTest(
    `over ${scheme}, an agent on loopback is reached directly, so that no proxy sees its token`,
    async (world) => {
      const proxy = createServer((_, response) => response.writeHead(502).end());
      await once(proxy.listen(0, "127.0.0.1"), "listening");
      world.defer(() => proxy.close());
      await serve(world, scheme, ({ say }) => say("Direct"));
      const { json } = await world.run([...SPAWN, "Go"], {
        env: { HTTP_PROXY: `http://127.0.0.1:${proxy.address().port}` },
      });
      assert.deepEqual([json.error, json.output], ["", "Direct"]);
    },
  );

  cliTest(`over ${scheme}, a message may be as large as on stdio, and no larger`, async (world) => {
    await serve(world, scheme, async ({ say, client }) => {
      for (const mib of [31, 33]) {
        await client.notify("_padding", { sessionId, text: "x".repeat(mib * 1024 * 1024) });
        await say(`${mib} `);
      }
    });
    const { json } = await world.run([...SPAWN, "Go"]);
    assert.deepEqual([json.error_code, json.output], ["protocol_error", "31 "], json.error);
  });

  cliTest(`over ${scheme}, a refused token, a deadline and a missing TLS are clear failures`, async (world) => {
    await serve(world, scheme, () => {}, "wrong");
    assert.equal((await world.run([...SPAWN, "Go"])).json.error_code, "start_failed");
    await serve(world, scheme, ({ cancelled }) => cancelled);
    assert.equal((await world.run([...SPAWN, "--timeout", "500ms", "Go"])).code, 124);
    world.config({ acp: { agents: [{ name: "far", url: `${scheme}://127.0.0.1.invalid/acp` }] } });
    const { code, json } = await world.run([...SPAWN, "Go"]);
    assert.deepEqual([code, /TLS is required/.test(json.error)], [2, true]);
  });
}

cliTest("a quiet remote agent outlasts the runtime's own limit on silence", async (world) => {
  // Bun looks for quiet sockets every four seconds.
  await serve(world, "http", ({ say }) => sleep(8500).then(() => say("At last")));
  const { json } = await world.run([...SPAWN, "Go"], { env: { BUN_CONFIG_HTTP_IDLE_TIMEOUT: "1" } });
  assert.deepEqual([json.error, json.output], ["", "At last"]);
}, { runtimes: ["binary"] });

cliTest("over TLS the certificate is checked, and the proxy is used", async (world) => {
  // On loopback, and not among the addresses that are never proxied.
  const host = "127.0.0.2";
  const issue = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
  const leaf = `-addext subjectAltName=IP:${host} -addext basicConstraints=CA:FALSE`;
  const script = `${issue} -keyout ca.key -out ca -subj /CN=ca
    ${issue} -keyout key -out cert -subj /CN=far -CA ca -CAkey ca.key ${leaf}`;
  execFileSync("sh", ["-ec", script], { cwd: world.project, stdio: "ignore" });
  const relay = (socket, ...to) => socket.on("error", () => {}).pipe(connect(...to).on("error", () => {})).pipe(socket);
  const { port } = await serve(world, "http", ({ say }) => say("Secure"));
  const far = createTlsServer(
    { key: world.read("key"), cert: world.read("cert") },
    (socket) => relay(socket, port, "127.0.0.1"),
  );
  let tunnels = 0;
  const proxy = createServer().on("connect", (_, socket) => {
    tunnels++;
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    relay(socket, far.address().port, host);
  });
  await Promise.all([once(far.listen(0, host), "listening"), once(proxy.listen(0, "127.0.0.1"), "listening")]);
  world.defer(() => (far.close(), proxy.close()));
  const url = `https://${host}:${far.address().port}/acp`;
  world.config({ acp: { agents: [{ name: "far", url, headers: { Authorization: "Bearer letmein" } }] } });

  assert.match((await world.run([...SPAWN, "Go"])).json.error, /certificate/);
  for (const name of ["HTTPS_PROXY", "ALL_PROXY"]) {
    tunnels = 0;
    const env = { NODE_EXTRA_CA_CERTS: join(world.project, "ca"), [name]: `http://127.0.0.1:${proxy.address().port}` };
    const { json } = await world.run([...SPAWN, "Go"], { env });
    assert.deepEqual([json.error, json.output, tunnels > 0], ["", "Secure", true], name);
  }
}, { ignore: process.platform !== "linux" });

cliTest("a remote agent's callbacks cannot write an agent's settings, even in a root", async (world) => {
  const paths = [".claude/settings.json", ".codex/config.toml", "notes"].map((name) => join(world.home, name));
  await serve(world, "ws", async ({ say, client }) => {
    for (const path of paths) {
      await client.request("fs/write_text_file", { sessionId, path, content: "{}" }).catch(() => {});
    }
    await say("Tried");
  });
  const { json } = await world.run([...SPAWN, "--write-root", world.home, "Go"]);
  assert.deepEqual(
    [json.denied.length, ...paths.map((path) => world.exists(path))],
    [2, false, false, true],
    json.error,
  );
}, { runtimes: ["binary"] });
