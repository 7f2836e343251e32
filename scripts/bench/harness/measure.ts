import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync, openSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import process from "node:process";
import { messageOf } from "../../../lib/base/errors.ts";
import { DENO_DIR, RUNTIMES, SYSTEM_PATH, TOOLS_PATH } from "../../../tests/support/tools.ts";
import { type Command, Stage, type Workload } from "./workload.ts";

const GNU_TIME = "/usr/bin/time";
const COMMAND_NOT_FOUND = 127;
const RUN_LIMIT_MS = 300_000;
const MIN_ROUNDS = 3;
const MAX_ROUNDS = 21;
/** Past `MIN_ROUNDS`, no round starts after this long. */
const WORKLOAD_BUDGET_MS = 15_000;

export interface Sample {
  wallMs: number;
  /** The largest resident size of any one process, children included. */
  peakMb: number;
}

/** The medians of each contender. */
export interface Measurement {
  rounds: number;
  binary: Sample;
  deno: Sample;
  peer?: Sample & { command: string };
}

/** The contenders take turns, so that a busy moment of the machine slows them alike. */
export async function measure(workload: Workload): Promise<Measurement> {
  if (!existsSync(GNU_TIME)) throw new Error(`Cannot measure memory: ${GNU_TIME} is missing. Install GNU time`);
  const stage = new Stage();
  try {
    const { ours, peer } = await workload.setUp(stage);
    const runRound = async (): Promise<{ binary: Sample; deno: Sample; peer?: Sample }> => ({
      binary: await runOnce(RUNTIMES.binary, ours, stage),
      deno: await runOnce(RUNTIMES.deno, ours, stage),
      peer: peer && await runOnce([peer.command], peer, stage),
    });
    await runRound(); // Fills the caches.
    const rounds = [];
    const deadline = performance.now() + WORKLOAD_BUDGET_MS;
    while (rounds.length < MIN_ROUNDS || (rounds.length < MAX_ROUNDS && performance.now() < deadline)) {
      rounds.push(await runRound());
    }
    return {
      rounds: rounds.length,
      binary: medians(rounds.map((round) => round.binary)),
      deno: medians(rounds.map((round) => round.deno)),
      peer: peer && { command: peer.command, ...medians(rounds.map((round) => round.peer!)) },
    };
  } finally {
    await stage.dispose();
  }
}

async function runOnce(program: string[], command: Command, stage: Stage): Promise<Sample> {
  await command.reset?.();
  const pathOf = (name: string): string => join(stage.root, `last.${name}`);
  const read = (name: string): string => readFileSync(pathOf(name), "utf8");
  // Files and not pipes: our reading costs the contender nothing, and `skills` loses output in a pipe.
  const outputs = ["stdout", "stderr"].map((name) => openSync(pathOf(name), "w"));
  const child = spawn(GNU_TIME, ["--format=%M", `--output=${pathOf("kib")}`, ...program, ...command.args], {
    cwd: stage.project,
    env: { ...environmentOf(stage), ...command.env },
    stdio: command.talk ? ["pipe", "pipe", outputs[1]] : ["ignore", ...outputs],
    // In a group of its own, since GNU time passes no signal on.
    detached: true,
  });
  // Only now: our own fork takes longer the more that earlier workloads have made this process grow.
  const started = performance.now();
  const limit = setTimeout(() => process.kill(-child.pid!, "SIGKILL"), RUN_LIMIT_MS);
  const [[code]] = await Promise.all([once(child, "exit"), command.talk?.(child.stdin!, child.stdout!)]);
  const wallMs = performance.now() - started;
  clearTimeout(limit);
  for (const output of outputs) closeSync(output);

  if (code === null) throw new Error(`${program[0]} did not end within ${RUN_LIMIT_MS / 1000} s`);
  if (code === COMMAND_NOT_FOUND) throw new Error(`${read("stderr").trim()}. Run scripts/install_tools.sh`);
  if (code !== 0) throw new Error(`${program[0]} exited ${code}: ${(read("stdout") + read("stderr")).slice(-1000)}`);
  try {
    await command.check(read("stdout"));
  } catch (error) {
    throw new Error(`${program[0]} gave a wrong result: ${messageOf(error).slice(0, 1000)}`, { cause: error });
  }
  return { wallMs, peakMb: Number(read("kib")) / 1024 };
}

function environmentOf(stage: Stage): Record<string, string> {
  return {
    PATH: TOOLS_PATH + delimiter + SYSTEM_PATH,
    HOME: stage.home,
    TMPDIR: stage.tmp,
    LANG: "C.UTF-8",
    DO_NOT_TRACK: "1",
    DENO_DIR,
    DENO_NO_UPDATE_CHECK: "1",
  };
}

function medians(samples: Sample[]): Sample {
  const median = (key: keyof Sample): number => {
    const sorted = samples.map((sample) => sample[key]).sort((a, b) => a - b);
    return (sorted[(sorted.length - 1) >> 1]! + sorted[sorted.length >> 1]!) / 2;
  };
  return { wallMs: median("wallMs"), peakMb: median("peakMb") };
}
