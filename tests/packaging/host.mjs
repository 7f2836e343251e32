// A program that uses the installed library. It runs the tasks in its argument at once, prints their envelopes with
// what the library changed in this process, and never calls `exit`.
import { readFileSync } from "node:fs";
import { spawnSync } from "node:child_process";
import process from "node:process";

const changed = [];
process.chdir = () => changed.push("chdir");

const look = () => ({
  env: Object.entries(process.env).sort().join(),
  listeners: process.eventNames().filter((name) => /^(SIG|exit|beforeExit|un)/.test(String(name))).join(),
  // Zod keeps its own two, whoever imports it, and Deno shows one once it has loaded a part of itself.
  globals: Object.getOwnPropertyNames(globalThis).filter((name) => !/^(__zod|nodeBootstrap$)/.test(name)).sort().join(),
  zod: JSON.stringify(globalThis.__zod_globalConfig?.jitless),
  fetch: globalThis.fetch,
  inherited: String(spawnSync("grep", ["-E", "NoNewPrivs|Seccomp|Umask", "/proc/self/status"]).stdout),
});

const before = look();
const { delegate } = await import("mistermorph");
const tasks = JSON.parse(readFileSync(process.argv.at(-1), "utf8"));
const envelopes = await Promise.all(tasks.map(({ abortOn, ...task }) => {
  const controller = new AbortController();
  return delegate(task, { signal: controller.signal, onEvent: ({ type }) => type === abortOn && controller.abort() });
}));
const after = look();
changed.push(...Object.keys(before).filter((key) => before[key] !== after[key]));

const finished = Date.now();
process.once("beforeExit", () => {
  process.stdout.write(JSON.stringify({ envelopes, changed, lingerMs: Date.now() - finished }));
});
