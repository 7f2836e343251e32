import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import process from "node:process";
import { cliTest } from "../support/cli.ts";
import { processesWith, reached, setScript, signpost, SPAWN, spawnScript, wireOf } from "../support/wire.ts";

const POLITE_END = [{ until: "session/cancel" }, { say: " Stopping." }, { reply: { stopReason: "cancelled" } }];

cliTest("--timeout covers the handshake, and kills an agent that ignores TERM", async (world) => {
  const { code, json } = await spawnScript(world, { initialize: [[{ hang: true }]] }, {
    flags: ["--timeout", "700ms"],
  });
  assert.deepEqual([code, json.error_code], [124, "timeout"]);
  assert.match(json.error, /within 700ms/);
  assert.deepEqual([processesWith(world.root), readdirSync(world.tmp)], [[], []]);
});

cliTest("a flag's deadline wins over the profile's, which wins over the config's", async (world) => {
  const options = { profile: { timeout: "200ms" }, config: { timeout: "1h" } };
  assert.match((await spawnScript(world, [{ hang: true }], options)).json.error, /within 200ms/);
  const patient = await spawnScript(world, [{ sleep: 300 }, { say: "ok" }], { ...options, flags: ["--timeout", "0"] });
  assert.equal(patient.json.status, "done");
});

cliTest("--idle-timeout cancels a silent agent, and spares one that keeps talking", async (world) => {
  const talk = Array.from({ length: 30 }, () => [{ say: "." }, { sleep: 100 }]).flat();
  const { code, json } = await spawnScript(world, [...talk, ...POLITE_END], { flags: ["--idle-timeout", "2500ms"] });
  assert.deepEqual([code, json.error_code, json.output], [124, "idle_timeout", `${".".repeat(30)} Stopping.`]);
});

for (
  const [signal, exitCode, ending] of [["SIGINT", 130, POLITE_END], ["SIGTERM", 143, [{ say: " Stopping." }, {
    hang: true,
  }]]]
) {
  cliTest(`${signal} cancels the turn, prints the envelope and leaves no child`, async (world) => {
    const lingering = `sleep 600; : ${world.root}`;
    setScript(world, [
      { say: "Working." },
      { call: "terminal/create", params: { command: lingering } },
      signpost("working"),
      ...ending,
    ]);
    const { child, done } = world.start([...SPAWN, "--json", "Go"]);
    await reached(world, "working");
    process.kill(child.pid, signal);
    const { code, json } = await done;
    assert.deepEqual([code, json.error_code, json.output], [exitCode, "cancelled", "Working. Stopping."]);
    assert.deepEqual(wireOf(world).sent("session/cancel"), [{ sessionId: "s1" }]);
    assert.deepEqual([processesWith(world.root), readdirSync(world.tmp)], [[], []]);
  });
}

cliTest("an agent that stays up after its turn is ended", async (world) => {
  const { json } = await spawnScript(world, [{ say: "Done" }, { reply: { stopReason: "end_turn" } }, { hang: true }]);
  assert.deepEqual([json.status, processesWith(world.root)], ["done", []]);
});

cliTest("a duration needs a unit", async (world) => {
  const { code, stderr } = await world.run([...SPAWN, "--timeout", "30", "Go"]);
  assert.equal(code, 2);
  assert.match(stderr, /'30' is invalid.*90s, 10m or 1h30m/);
});
