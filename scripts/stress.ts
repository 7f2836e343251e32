// `deno task stress [--tasks N] [--jobs N] [--kills N] [--seed N] [--sandbox BACKEND] [--timeout DURATION]` runs a batch in
// which a tenth of the agents crash, hang or flood: once to its end, and once killed at random moments and resumed.
// It exits 1 on a wrong result, on anything left behind, or on too much memory. It needs Linux.
import * as fc from "fast-check";
import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { createReadStream, existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { messageOf } from "../lib/base/errors.ts";
import { MIB } from "../lib/base/text.ts";
import type { Result } from "../lib/batch/result.ts";
import { BINARY, BUN, SYSTEM_PATH } from "../tests/support/tools.ts";
import { Stage } from "./bench/harness/workload.ts";

const MAX_PEAK_MB = 200;
/** Ours with no agent running, and those that each running agent takes. A leak of one a task soon passes the sum. */
/** A running task also holds two locks, and the pipe and the handle of its witness. */
const [IDLE_DESCRIPTORS, DESCRIPTORS_PER_JOB] = [24, 12];

const option = (value: string) => ({ type: "string", default: value } as const);
const { values: flags } = parseArgs({
  options: {
    tasks: option("1000"),
    jobs: option("32"),
    kills: option("10"),
    seed: option(`${Date.now() % 1e6}`),
    sandbox: option("auto"),
    timeout: option("10s"),
  },
});

/** Each bad agent's steps, and the `error_code` that they must end in. The endless ones get `--timeout`. */
const FAULTS: Record<string, [steps: object[], code: string]> = {
  exits: [[{ say: "partial" }, { exit: 3 }], "agent_crashed"],
  hangs: [[{ daemon: "sleep 1000" }, { hang: true }], "timeout"],
  "floods-text": [[{ flood: "text" }], "truncated"],
  dies: [[{ daemon: "sleep 1000" }, { signal: "SIGKILL" }], "agent_crashed"],
  "floods-line": [[{ flood: "stdout", newlines: false }], "protocol_error"],
  "hangs-late": [[{ say: "partial" }, { hang: true }], "timeout"],
  "floods-stderr": [[{ flood: "stderr", megabytes: 64 }, { exit: 1 }], "agent_crashed"],
};

const NAMES = Object.keys(FAULTS);
const TASKS = Array.from({ length: Number(flags.tasks) }, (_, index) => {
  const agent = index % 10 === 0 ? NAMES[index / 10 % NAMES.length]! : "echoes";
  const timeout = FAULTS[agent]?.[1] === "timeout" ? flags.timeout : undefined;
  return { id: `t${index}`, agent, task: `Task number ${index}.`, timeout };
});

const stage = new Stage();
const out = join(stage.project, "results.jsonl");

function setUp(): void {
  const profile = (name: string, ...args: string[]): object => ({
    name,
    command: BUN,
    args: [stage.agent, ...args],
  });
  const faulty = Object.entries(FAULTS).map(([name, [steps]]) => profile(name, "steps", JSON.stringify(steps)));
  stage.config({ sandbox: flags.sandbox, acp: { agents: [profile("echoes", "prompt"), ...faulty] } });
  stage.write("tasks.jsonl", TASKS.map((task) => JSON.stringify(task)).join("\n"));
}

/** Deno opens /proc only with every permission, so a shell reads it. It prints the peak in KiB and the descriptors. */
const WATCH = `cd /proc/$0 && while kib=$(grep -s VmHWM status); do set -- fd/*; echo $kib $#; sleep 0.05; done`;

interface Run {
  code: number | null;
  peakMb: number;
  descriptors: number;
}

/** With `kill`, the batch gets SIGKILL that long after it has reported that many results. */
async function runBatch(kill?: { results: number; ms: number }): Promise<Run> {
  const child = spawn(BINARY, ["acp", "batch", "tasks.jsonl", "--jobs", flags.jobs, "--out", out, "--resume"], {
    cwd: stage.project,
    env: { PATH: SYSTEM_PATH, HOME: stage.home, TMPDIR: stage.tmp },
    stdio: ["ignore", "ignore", "pipe"],
  });
  let reported = 0;
  const killIfDue = (): unknown => reported === kill?.results && setTimeout(() => child.kill("SIGKILL"), kill.ms);
  killIfDue();
  createInterface({ input: child.stderr }).on("line", (line) => {
    if (!line.startsWith("[")) return line.includes("Resuming") || process.stderr.write(`${line}\n`);
    reported++;
    killIfDue();
  });
  const watcher = spawn("sh", ["-c", WATCH, String(child.pid)], { stdio: ["ignore", "pipe", "ignore"] });
  const [[code], samples] = await Promise.all([once(child, "exit"), text(watcher.stdout)]);
  let [peakMb, descriptors] = [0, 0];
  for (const [, kib, count] of samples.matchAll(/(\d+) kB (\d+)/g)) {
    [peakMb, descriptors] = [Math.max(peakMb, Number(kib) * 1024 / 1e6), Math.max(descriptors, Number(count))];
  }
  assert.ok(kill || peakMb > 0, "the memory could not be read");
  return { code, peakMb, descriptors };
}

async function checkResults(): Promise<void> {
  const waiting = new Map(TASKS.map((task) => [task.id, task]));
  for await (const line of createInterface({ input: createReadStream(out) })) {
    const { id, error, error_code, output, sandbox }: Result = JSON.parse(line);
    const task = waiting.get(id);
    assert.ok(task && waiting.delete(id), `${id} has a result too many`);
    assert.equal(error_code, FAULTS[task.agent]?.[1] ?? "", `${id} (${task.agent}): ${error.slice(0, 200)}`);
    assert.notEqual(sandbox, "off");
    if (task.agent === "echoes") assert.ok(String(output).includes(task.task), `${id} has another task's answer`);
    if (task.agent === "exits") assert.equal(output, "partial");
    if (task.agent === "floods-text") assert.equal(String(output).length, 16 * MIB);
  }
  assert.deepEqual([...waiting.keys()], [], "tasks have no result");
}

/** Every process of a run has the stage's home. Those of a killed run get a moment to notice. */
async function checkNoProcess(graceMs: number): Promise<void> {
  const search = ["-c", 'grep -lsF "$0" /proc/[0-9]*/environ', stage.root];
  const left = (): string[] => String(spawnSync("sh", search).stdout).match(/\d+/g) ?? [];
  for (const deadline = Date.now() + graceMs; Date.now() < deadline && left().length;) await sleep(50);
  assert.deepEqual(left(), [], "processes are left");
}

function checkNoFile(): void {
  const journal = join(stage.home, ".morph/journal");
  const left = [stage.tmp, stage.project, journal].filter(existsSync).flatMap((folder) => readdirSync(folder));
  assert.deepEqual(left.sort(), ["lock", "results.jsonl", "tasks.jsonl"], `files are left: ${left}`);
}

async function scenario(name: string, kills: number): Promise<void> {
  rmSync(out, { force: true });
  const started = performance.now();
  const moment = fc.record({ results: fc.nat(Math.ceil(TASKS.length / (kills + 1))), ms: fc.nat(300) });
  const runs: Run[] = [];
  for (const kill of await fc.sample(fc.noBias(moment), { seed: Number(flags.seed), numRuns: kills })) {
    runs.push(await runBatch(kill));
    await checkNoProcess(10_000);
  }
  runs.push(await runBatch());
  const peakMb = Math.max(...runs.map((run) => run.peakMb));
  const descriptors = Math.max(...runs.map((run) => run.descriptors));
  const figures = [
    `${((performance.now() - started) / 1000).toFixed(1)} s`,
    `${runs.filter((run) => run.code === null).length} kills`,
    `at most ${peakMb.toFixed(0)} MB and ${descriptors} descriptors`,
  ];
  process.stdout.write(`${name}: ${figures.join(", ")}\n`);
  assert.equal(runs.at(-1)!.code, 1);
  await checkNoProcess(0);
  await checkResults();
  checkNoFile();
  assert.ok(descriptors <= IDLE_DESCRIPTORS + DESCRIPTORS_PER_JOB * Number(flags.jobs), "descriptors leak");
  assert.ok(peakMb > 0 && peakMb < MAX_PEAK_MB, `the memory passed ${MAX_PEAK_MB} MB`);
  process.stdout.write(`  ${TASKS.length} right results, and nothing left behind\n`);
}

try {
  setUp();
  await scenario(`${TASKS.length} tasks at --jobs ${flags.jobs}`, 0);
  await scenario(`Killed and resumed, with --seed ${flags.seed}`, Number(flags.kills));
} catch (error) {
  process.stderr.write(`${messageOf(error)}\n`);
  process.exitCode = 1;
} finally {
  await stage.dispose();
}
