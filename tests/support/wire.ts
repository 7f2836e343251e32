// Drives `acp spawn` against the scripted agent's `wire` mode, and reads back what the client sent.
import { spawnSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { scriptedAgent, until } from "./cli.ts";

export const SPAWN = ["acp", "spawn", "--agent", "scripted"];

/** Configures the agent. `script` maps methods to lists of steps; a bare list is the one turn. */
export function setScript(world, script, profile = {}, config = {}) {
  const file = world.write(
    "script.json",
    JSON.stringify(Array.isArray(script) ? { "session/prompt": [script] } : script),
  );
  rmSync(join(world.project, "wire.jsonl"), { force: true });
  world.config({ ...config, acp: { agents: [{ ...scriptedAgent("wire", file), ...profile }] } });
}

/** Runs one task with `--json`. The result also has `sent(method)`, the params of each, and `replies`, in the order asked. */
export async function spawnScript(world, script, { profile, config, flags = [], task = "Do it", ...options } = {}) {
  setScript(world, script, profile, config);
  return Object.assign(await world.run([...SPAWN, "--json", ...flags, task], options), wireOf(world));
}

export function wireOf(world) {
  const lines = world.exists("wire.jsonl") ? world.read("wire.jsonl").split("\n").slice(0, -1) : [];
  const messages = lines.map((line) => JSON.parse(line));
  return {
    methods: messages.flatMap(({ method }) => method ?? []),
    sent: (name) => messages.filter(({ method }) => method === name).map(({ params }) => params),
    replies: messages.filter(({ method }) => !method).sort((a, b) => a.id - b.id).map(({ result, error }) =>
      error ? { error } : result
    ),
  };
}

/** A step that creates a file, for the test to wait for. */
export const signpost = (name) => ({ sh: `touch ${name}` });

export const reached = (world, name) => until(() => world.exists(name), () => name);

export const toolCall = (fields) => ({
  update: { sessionUpdate: "tool_call", toolCallId: "t1", title: "A tool", ...fields },
});

/** The command lines of running processes that mention `text`. */
export function processesWith(text) {
  return spawnSync("ps", ["-A", "-ww", "-o", "args="], { encoding: "utf8" }).stdout.split("\n").filter((line) =>
    line.includes(text)
  );
}
