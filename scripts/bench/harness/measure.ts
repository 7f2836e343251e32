import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync, openSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import process from "node:process";
import { messageOf } from "../../../lib/base/errors.ts";
import { DENO_DIR, REPO, RUNTIMES, SYSTEM_PATH, TOOLS_PATH } from "../../../tests/support/tools.ts";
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
  /** The same two, from another checkout. */
  before?: { binary: Sample; deno: Sample };
}

/** The contenders take turns, so that a busy moment of the machine slows them alike. */
export async function measure(workload: Workload, before?: string): Promise<Measurement> {
  if (!existsSync(GNU_TIME)) throw new Error(`Cannot measure memory: ${GNU_TIME} is missing. Install GNU time`);
  const stage = new Stage();
  try {
    const { ours, peer } = await workload.setUp(stage);
    const moved = (program: string[]): string[] => program.map((word) => word.replace(REPO, before!));
    const contenders: [program: string[], command: Command][] = [
      [RUNTIMES.binary, ours],
      [RUNTIMES.deno, ours],
      ...before ? Object.values(RUNTIMES).map((program): [string[], Command] => [moved(program), ours]) : [],
      ...peer ? [[[peer.command], peer] as [string[], Command]] : [],
    ];
    for (const contender of contenders) await runOnce(...contender, stage); // Fills the caches.
    const samples = contenders.map((): Sample[] => []);
    const deadline = performance.now() + WORKLOAD_BUDGET_MS;
    let rounds = 0;
    for (; rounds < MIN_ROUNDS || (rounds < MAX_ROUNDS && performance.now() < deadline); rounds++) {
      for (const [index, contender] of contenders.entries()) samples[index]!.push(await runOnce(...contender, stage));
    }
    const [binary, deno, ...others] = samples.map(medians);
    return {
      rounds,
      binary: binary!,
      deno: deno!,
      before: before ? { binary: others[0]!, deno: others[1]! } : undefined,
      peer: peer && { command: peer.command, ...others.at(-1)! },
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
