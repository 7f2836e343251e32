import { arch, availableParallelism, cpus, loadavg, release, totalmem, type } from "node:os";
import type { Measurement, Sample } from "./measure.ts";
import type { Target, Workload } from "./workload.ts";

export type Outcome = Measurement | Error;

const COLUMNS = ["Workload", "Peer", "Binary", "Faster", "`deno run`", "Faster", "Target", "Rounds", "Result"];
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
  if (outcome instanceof Error) return line([workload.name, "", "", "", "", "", target, "", "**failed**"]);
  const { peer, binary, deno, rounds } = outcome;
  return line([
    workload.name,
    peer ? `\`${peer.command}\` ${formatSample(peer)}` : "",
    ...[binary, deno].flatMap((ours) => [formatSample(ours), peer ? times(peer.wallMs / ours.wallMs) : ""]),
    target,
    String(rounds),
    problemsOf(workload, outcome).length ? "**missed**" : target && "met",
  ]);
}

/** Why the workload failed, or each target that it missed. */
export function problemsOf({ target = {} }: Workload, outcome: Outcome): string[] {
  if (outcome instanceof Error) return [outcome.message];
  const problems = (["binary", "deno"] as const).flatMap((runtime) => {
    const wanted = target[runtime];
    if (wanted === undefined) return [];
    if (!outcome.peer) return ["a target ratio needs a peer"];
    const ratio = outcome.peer.wallMs / outcome[runtime].wallMs;
    return ratio >= wanted
      ? []
      : [`${RUNTIME_NAMES[runtime]} is ${times(ratio)} the peer's speed, short of ${wanted}×`];
  });
  if (outcome.binary.peakMb > (target.peakMb ?? Infinity)) {
    problems.push(`the binary used ${outcome.binary.peakMb.toFixed(1)} MB, more than ${target.peakMb} MB`);
  }
  return problems;
}

function formatSample({ wallMs, peakMb }: Sample): string {
  return `${whole(wallMs)} ms, ${whole(peakMb)} MB`;
}

function formatTarget({ binary, deno, peakMb }: Target): string {
  return [binary && `${binary}×`, deno && `\`deno run\` ${deno}×`, peakMb && `${peakMb} MB`].filter(Boolean).join(", ");
}
