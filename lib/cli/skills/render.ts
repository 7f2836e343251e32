import { join } from "node:path";
import process from "node:process";
import { messageOf } from "../../base/errors.ts";
import { KIB, MIB } from "../../base/text.ts";
import type { Risk } from "../../skills/review/risk.ts";
import type { Candidate } from "../../skills/sources/bundle.ts";
import { formatSource } from "../../skills/sources/source.ts";
import type { ReviewedPlan } from "../../skills/store/plan.ts";
import { exitCodeOfError } from "../../base/exit_codes.ts";
import { complain, paint } from "../output.ts";
import { visible, visibleLine } from "./visible.ts";

const COLOURS = { high: "red", medium: "yellow", low: "dim" } as const;

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

export function formatBytes(bytes: number): string {
  if (bytes < KIB) return `${bytes} B`;
  return bytes < MIB ? `${(bytes / KIB).toFixed(1)} KiB` : `${(bytes / MIB).toFixed(1)} MiB`;
}

/** Untrusted text under a heading. The margin keeps it from posing as our own output. */
export function formatContent(
  { name, source, commit }: Pick<Candidate, "name" | "source" | "commit">,
  text: string,
): string {
  const heading = `${name}, from ${formatSource(source)}${commit ? ` at ${commit.slice(0, 12)}` : ""}`;
  return `${paint("bold", visibleLine(heading))}\n| ${visible(text).trimEnd().replaceAll("\n", "\n| ")}\n`;
}

export function formatPlan({ bundle, action, reason, risks }: ReviewedPlan, destination: string): string {
  const heading = `${action} ${join(destination, bundle.name)}${reason ? `: ${reason}` : ""}`;
  const files = [...bundle.files].map(([path, { bytes, executable }]) =>
    `  ${formatBytes(bytes.length).padStart(9)}  ${path}${executable ? " (executable)" : ""}`
  );
  const profiles = bundle.auth_profiles.length
    ? `${bundle.auth_profiles.join(", ")} (only your config can grant them)`
    : "none";
  return [
    paint("bold", visibleLine(heading)),
    ...[...files, `  Auth profiles: ${profiles}`].map(visibleLine),
    `  Risks:${risks.length ? "" : " none found"}`,
    ...risks.map(formatRisk),
    "",
  ].join("\n");
}

function formatRisk({ severity, rule, file, line, message }: Risk): string {
  return `    ${paint(COLOURS[severity], severity.padEnd(6))}  ${visibleLine(`${rule}  ${file}:${line}  ${message}`)}`;
}

/** One line of a command's result, such as `Removed pdf (backup: …)`. */
export function outcomeLine(outcome: string, name: string, backup?: string): string {
  return `${visibleLine(`${outcome} ${name}${backup ? ` (backup: ${backup})` : ""}`)}\n`;
}

/** Reports the skills that failed while others went on, and sets the exit code. */
export function reportFailures(verb: string, failures: Map<string, unknown>): { name: string; message: string }[] {
  return [...failures].map(([name, error]) => {
    complain(`Cannot ${verb} ${name}: ${messageOf(error)}`);
    process.exitCode = exitCodeOfError(error);
    return { name, message: messageOf(error) };
  });
}
