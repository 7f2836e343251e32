import { join } from "node:path";
import process from "node:process";
import { Failure } from "../../base/errors.ts";
import { reviewSkill } from "../../skills/review/review.ts";
import { foldName, unknownSkill } from "../../skills/skill.ts";
import { type Bundle, type Candidate, collectAll } from "../../skills/sources/bundle.ts";
import { nothingOffered, type OpenOptions, refetch, withSource } from "../../skills/sources/open.ts";
import { parseSource } from "../../skills/sources/source.ts";
import { driftOf } from "../../skills/store/drift.ts";
import { lockedOf } from "../../skills/store/lock_file.ts";
import { lockedSkills } from "../../skills/store/maintain.ts";
import { applyPlans, isWritten, planInstall, refusalOf, type ReviewedPlan } from "../../skills/store/plan.ts";
import { exitCodeOfError } from "../exit_codes.ts";
import { complain, note, print, printJson, warn } from "../output.ts";
import { CAN_ASK } from "../terminal.ts";
import { type FetchFlags, startFetching } from "./fetching.ts";
import { pickSkills, requireYes } from "./questions.ts";
import { counted, formatContent, formatPlan, outcomeLine, reportFailures } from "./render.ts";
import { visibleLine } from "./visible.ts";

interface InstallFlags extends FetchFlags {
  json?: boolean;
  skill?: string[];
  yes?: boolean;
  acceptRisk?: boolean;
  clean?: boolean;
  skipExisting?: boolean;
}

type Run = InstallFlags & OpenOptions & { asks: boolean };

const OUTCOMES = {
  install: ["Installed", "Would install"],
  update: ["Updated", "Would update"],
  replace: ["Replaced", "Would replace"],
  unchanged: ["Unchanged", "Unchanged"],
  skip: ["Skipped", "Would skip"],
  conflict: ["Kept", "Would keep"],
};

export async function install(destination: string, argument: string | undefined, flags: InstallFlags): Promise<void> {
  const source = parseSource(argument);
  // The built-in skills are part of the program that the user is already running.
  const isBuiltin = source.type === "builtin";
  const run = await startRun(destination, { ...flags, yes: flags.yes || isBuiltin });
  const { bundles, warnings } = await withSource(source, run, async (browse) => {
    const offer = await browse();
    if (offer.candidates.length === 0) throw nothingOffered(source, offer);
    for (const { path, message } of offer.warnings) warn(visibleLine(`${path}: ${message}`));
    const chosen = await choose(offer.candidates, run);
    if (!isBuiltin) note(chosen.map((candidate) => formatContent(candidate, candidate.text)).join("\n"));
    if (run.asks) await requireYes(`Review ${counted(chosen.length, "skill")}, with all files?`, run.signal);
    return { bundles: await collectAll(chosen), warnings: offer.warnings };
  });
  await reviewAndWrite(bundles, run, { warnings });
}

export async function update(destination: string, words: string[], flags: InstallFlags): Promise<void> {
  const run = await startRun(destination, flags);
  const locked = new Map(lockedSkills(destination, words).map((skill) => [skill.name, skill]));
  const fetched = await refetch([...locked.values()].map(({ name, source }) => ({ name, source })), run);
  const failures = reportFailures("update", fetched.failures);
  const changed = fetched.bundles
    .filter((bundle) => run.clean || driftOf(locked.get(bundle.name)!, lockedOf(bundle)).length);
  if (changed.length) {
    const { diffOf } = await import("../../skills/store/diff.ts");
    note(changed.map((bundle) => formatContent(bundle, diffOf(bundle, destination) || "No change")).join("\n"));
    if (run.asks) await requireYes(`Review the changes to ${counted(changed.length, "skill")}?`, run.signal);
  } else if (failures.length === 0) note(`${counted(locked.size, "skill")} up to date`);
  await reviewAndWrite(changed, run, { failures });
}

async function startRun(destination: string, flags: InstallFlags): Promise<Run> {
  const asks = !flags.yes && !flags.dryRun;
  if (asks && !CAN_ASK) {
    throw new Failure(
      "refused",
      "Cannot ask for confirmation without a terminal: check with --dry-run, then pass --yes",
    );
  }
  return { ...flags, asks, ...await startFetching(destination, flags) };
}

async function choose(candidates: Candidate[], { skill: words, asks, signal }: Run): Promise<Candidate[]> {
  if (!words) return asks && candidates.length > 1 ? await pickSkills(candidates, signal) : candidates;
  if (words.includes("*")) return candidates;
  const names = candidates.map(({ name }) => name);
  const named = words.map((word) => {
    const match = candidates.find(({ name }) => foldName(name) === foldName(word.replaceAll(" ", "-"))) ??
      candidates.find(({ source }) => `/${source.path ?? source.location}`.endsWith(`/${word}`));
    if (!match) throw unknownSkill(word, names, `the source has ${names.join(", ")}`);
    return match;
  });
  return [...new Set(named)];
}

/** The second half of an install or update. `extra` goes into the JSON result. */
async function reviewAndWrite(bundles: Bundle[], run: Run, extra: object): Promise<void> {
  const { destination, signal, dryRun = false } = run;
  let plans: ReviewedPlan[] = [];
  for (const plan of planInstall(bundles, run)) plans.push({ ...plan, risks: await reviewSkill(plan.bundle) });
  const shown = plans.filter((plan) => isWritten(plan) || plan.action === "conflict" || dryRun);
  if (shown.length) note(shown.map((plan) => formatPlan(plan, destination)).join("\n"));
  const refusal = refusalOf(plans, Boolean(run.acceptRisk || !run.yes));
  if (!refusal && !dryRun && plans.some(({ action }) => action !== "skip")) {
    if (run.asks && plans.some(isWritten)) await requireYes(writeQuestion(plans.filter(isWritten)), signal);
    plans = await applyPlans(plans, run, signal);
  }
  if (run.json) {
    const skills = plans.map((plan) => jsonOf(plan, destination));
    printJson({
      skills,
      written: !refusal && !dryRun,
      error: refusal?.message ?? "",
      error_code: refusal?.code ?? "",
      ...extra,
    });
  } else if (!refusal) {
    print(
      plans.map(({ action, bundle, backup }) => outcomeLine(OUTCOMES[action][+dryRun]!, bundle.name, backup)).join(""),
    );
  }
  if (!refusal) return;
  complain(refusal.message);
  process.exitCode = exitCodeOfError(refusal);
}

function writeQuestion(plans: ReviewedPlan[]): string {
  const high = plans.flatMap(({ risks }) => risks).filter(({ severity }) => severity === "high").length;
  return `Write ${counted(plans.length, "skill")}${high ? `, despite ${counted(high, "high finding")}` : ""}?`;
}

function jsonOf({ bundle, risks, action, backup }: ReviewedPlan, destination: string): object {
  const { name, files, auth_profiles, source, commit } = bundle;
  const path = join(destination, name);
  return { name, files: [...files.keys()], risks, action, path, auth_profiles, source, commit, backup };
}
