import { homedir } from "node:os";
import process from "node:process";
import { messageOf, UsageError } from "../../base/errors.ts";
import { isInside } from "../../base/paths.ts";
import { configFile } from "../../config/file.ts";
import { loadConfig } from "../../config/load.ts";
import type { Checkup } from "../../task/checkup.ts";
import { contextOf } from "../../task/context.ts";
import { EXIT } from "../../base/exit_codes.ts";
import { interruption } from "../interruption.ts";
import { paint, print, printable, printJson } from "../output.ts";
import { Screen } from "../screen.ts";
import {
  checkAgents,
  checkAuthProfiles,
  checkConfig,
  checkSandbox,
  checkSkills,
  checkTools,
  type Finding,
} from "./checks.ts";

const MAX_PATHS_SHOWN = 6;
const COLOURS = { ok: "green", note: "yellow", problem: "red" } as const;
const INDENT = " ".repeat("problem ".length);

interface DoctorFlags {
  agent?: string[];
  readRoot?: string[];
  env?: string[];
  timeout: number;
  json?: boolean;
}

/** `doctor`. Resolves to the exit code. */
export async function doctor(configFlag: string | undefined, flags: DoctorFlags): Promise<number> {
  const findings = await examine(configFlag, flags);
  const problems = findings.filter(({ status }) => status === "problem");
  if (flags.json) printJson({ ok: problems.length === 0, findings });
  else print(`${findings.map(formatFinding).join("")}\n${formatVerdict(problems.length)}\n`);
  if (problems.some(({ check }) => check === "config")) return EXIT.usage;
  return problems.length ? EXIT.failed : EXIT.done;
}

async function examine(
  configFlag: string | undefined,
  { agent, readRoot, env, timeout }: DoctorFlags,
): Promise<Finding[]> {
  const screen = new Screen();
  const signal = interruption();
  screen.begin("Starting the agents");
  try {
    const config = await loadConfig(configFlag);
    const context = await contextOf(config);
    const onNotice = (message: string): void => screen.line(printable(message));
    const options = { timeoutMs: timeout, signal, onNotice };
    const findings = [
      ...checkConfig(config),
      ...await checkSandbox(config),
      ...checkSkills(await context.library([])),
      ...checkAuthProfiles(config),
      ...await checkTools({ agent: agent?.[0], readRoot, env }, context, options),
      ...await checkAgents(context, agent, options),
    ];
    signal.throwIfAborted();
    return findings;
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    return [{ check: "config", name: configFile(configFlag).path, status: "problem", message: messageOf(error) }];
  } finally {
    screen.end();
  }
}

function formatFinding({ check, name, status, message, agent }: Finding): string {
  const label = paint(COLOURS[status], status.padEnd(INDENT.length), process.stdout);
  const lines = [`${`${check} ${short(name)}`.trim()}: ${message}`, ...agent ? reachLines(agent) : []];
  return `${label}${printable(lines.join("\n")).replaceAll("\n", `\n${INDENT}  `)}\n`;
}

function reachLines({ reach, sandbox }: Checkup): string[] {
  if (sandbox === "off") return ["reads and writes all that you can: the sandbox is off"];
  if (!reach) return [];
  const list = (paths: string[]): string =>
    paths.slice(0, MAX_PATHS_SHOWN).map(short).join(", ") +
    (paths.length > MAX_PATHS_SHOWN ? ` and ${paths.length - MAX_PATHS_SHOWN} more` : "");
  return [
    ...sandbox === "remote" ? ["runs elsewhere, so this holds only for the files and terminals that it asks for"] : [],
    `writes: ${reach.write.length ? `${list(reach.write)}, and` : "only"} a private folder`,
    `reads:  those, ${reach.read.length ? `${list(reach.read)}, ` : ""}the system, toolchains and its own installation`,
    ...reach.protected.length ? [`cannot change: ${list(reach.protected)}`] : [],
    ...reach.hidden.length ? [`cannot see: ${list(reach.hidden)}`] : [],
  ];
}

function short(path: string): string {
  return isInside(path, homedir()) && homedir() !== "/" ? `~${path.slice(homedir().length)}` : path;
}

function formatVerdict(problems: number): string {
  return problems ? `${problems} problem${problems > 1 ? "s" : ""} found.` : "No problems found.";
}
