import { arch, availableParallelism, cpus, loadavg, release, totalmem, type } from "node:os";
import type { Measurement, Sample } from "./measure.ts";
import type { Target, Workload } from "./workload.ts";

export type Outcome = Measurement | Error;

const COLUMNS = [
  "Workload",
  "Peer",
  "Binary",
  "Faster",
  "`deno run`",
  "Faster",
  "Target",
  "Before",
  "Rounds",
  "Result",
];
const MAX_SLOWDOWN = 1.1;
const RUNTIME_NAMES = { binary: "the binary", deno: "`deno run`" };

const line = (cells: string[]): string => `| ${cells.join(" | ")} |\n`;
const whole = (value: number): string => Math.round(value).toLocaleString("en-US");
// Rounded down, so that a near miss never reads as the target.
const times = (ratio: number): string => `${(Math.floor(ratio * 10) / 10).toFixed(1)}×`;

export function formatHeader(): string {
  const machine = [
    `${cpus()[0]?.model}, ${availableParallelism()} cores, ${whole(totalmem() / 2 ** 30)} GiB`,
    `${type()} ${release()} ${arch()}`,
    `Deno ${Deno.version.deno}`,
    `load average ${loadavg()[0]!.toFixed(1)} at the start`,
  ];
  const method = "Medians of the whole command's wall time, and of the peak memory of its largest process.";
  return `${machine.join("; ")}.\n${method}\n\n${line(COLUMNS)}${line(COLUMNS.map(() => "---"))}`;
}

export function formatRow(workload: Workload, outcome: Outcome): string {
  const target = formatTarget(workload.target ?? {});
  if (outcome instanceof Error) return line([workload.name, "", "", "", "", "", target, "", "", "**failed**"]);
  const { peer, binary, deno, before, rounds } = outcome;
  return line([
    workload.name,
    peer ? `\`${peer.command}\` ${formatSample(peer)}` : "",
    ...[binary, deno].flatMap((ours) => [formatSample(ours), peer ? times(peer.wallMs / ours.wallMs) : ""]),
    target,
    before ? `${whole(before.binary.wallMs)} ms; ${whole(before.deno.wallMs)} ms` : "",
    String(rounds),
    problemsOf(workload, outcome).length ? "**missed**" : target && "met",
  ]);
}

/** Why the workload failed, or each target that it missed. */
export function problemsOf({ target = {} }: Workload, outcome: Outcome): string[] {
  if (outcome instanceof Error) return [outcome.message];
  const problems: string[] = [];
  const ratio = (outcome.peer?.wallMs ?? 0) / outcome.binary.wallMs;
  if (ratio < (target.binary ?? 0)) {
    problems.push(`the binary is ${times(ratio)} the peer's speed, short of ${target.binary}×`);
  }
  for (const runtime of ["binary", "deno"] as const) {
    const slowdown = outcome[runtime].wallMs / (outcome.before?.[runtime].wallMs ?? Infinity);
    if (slowdown > MAX_SLOWDOWN) {
      problems.push(`${RUNTIME_NAMES[runtime]} takes ${slowdown.toFixed(2)}× as long as before`);
    }
  }
  if (outcome.binary.peakMb > (target.peakMb ?? Infinity)) {
    problems.push(`the binary used ${outcome.binary.peakMb.toFixed(1)} MB, more than ${target.peakMb} MB`);
  }
  return problems;
}

function formatSample({ wallMs, peakMb }: Sample): string {
  return `${whole(wallMs)} ms, ${whole(peakMb)} MB`;
}

function formatTarget({ binary, peakMb }: Target): string {
  return [binary && `${binary}×`, peakMb && `${peakMb} MB`].filter(Boolean).join(", ");
}
