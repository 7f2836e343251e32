import { join } from "node:path";
import process from "node:process";
import { Failure } from "../../base/errors.ts";
import { reviewSkill } from "../../skills/review/review.ts";
import { unknownSkill } from "../../skills/skill.ts";
import { type Candidate, collectAll, type Collected } from "../../skills/sources/bundle.ts";
import { candidateNamed, type OpenOptions, withOffer } from "../../skills/sources/open.ts";
import { parseSource } from "../../skills/sources/source.ts";
import { driftOf } from "../../skills/store/drift.ts";
import { lockedOf } from "../../skills/store/lock_file.ts";
import { lockedSkills } from "../../skills/store/maintain.ts";
import {
  applyPlans,
  highRisks,
  isCarriedOut,
  isWritten,
  obstacleOf,
  planInstall,
  refuseIfRisky,
  type ReviewedPlan,
} from "../../skills/store/plan.ts";
import { refetch } from "../../skills/store/refetch.ts";
import { EXIT } from "../../base/exit_codes.ts";
import { complain, note, print, printJson, warn } from "../output.ts";
import { CAN_ASK } from "../terminal.ts";
import { type FetchFlags, startFetching } from "./fetching.ts";
import { askYes, pickSkills, requireYes } from "./questions.ts";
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
  conflict: ["Skipped", "Would skip"],
  refused: ["Skipped", "Would skip"],
};

export async function install(destination: string, argument: string | undefined, flags: InstallFlags): Promise<void> {
  const source = parseSource(argument);
  // The built-in skills are part of the program that the user is already running.
  const isBuiltin = source.type === "builtin";
  const run = await startRun(destination, { ...flags, yes: flags.yes || isBuiltin });
  const { collected, warnings } = await withOffer(source, run, async (offer) => {
    for (const { path, message } of offer.warnings) warn(visibleLine(`${path}: ${message}`));
    const chosen = await choose(offer.candidates, run);
    if (!isBuiltin) note(chosen.map((candidate) => formatContent(candidate, candidate.text)).join("\n"));
    if (run.asks) await requireYes(`Review ${counted(chosen.length, "skill")}, with all files?`, run.signal);
    return { collected: await collectAll(chosen), warnings: offer.warnings };
  });
  await reviewAndWrite(collected, run, { warnings });
}

export async function update(destination: string, words: string[], flags: InstallFlags): Promise<void> {
  const run = await startRun(destination, flags);
  const locked = new Map(lockedSkills(destination, words).map((skill) => [skill.name, skill]));
  const fetched = await refetch([...locked.values()].map((skill) => ({ ...skill, commit: undefined })), run);
  const failures = reportFailures("update", fetched.failures);
  const changed = fetched.bundles.filter((bundle) => {
    const before = locked.get(bundle.name)!;
    const hasMoved = (bundle.source.path ?? "") !== (before.source.path ?? "");
    if (hasMoved) {
      note(visibleLine(`${bundle.name} has moved from /${before.source.path ?? ""} to /${bundle.source.path}`));
    }
    return run.clean || hasMoved || driftOf(before, lockedOf(bundle)).length;
  });
  if (changed.length) {
    const { diffOf } = await import("../../skills/store/diff.ts");
    note(
      changed.map((bundle) =>
        formatContent(bundle, diffOf(bundle, destination, locked.get(bundle.name)!) || "No change")
      ).join("\n"),
    );
    if (run.asks) await requireYes(`Review the changes to ${counted(changed.length, "skill")}?`, run.signal);
  } else if (failures.length === 0) note(`${counted(locked.size, "skill")} up to date`);
  await reviewAndWrite({ bundles: changed, refusals: new Map() }, run, { failures });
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
    const match = candidateNamed(candidates, word);
    if (!match) throw unknownSkill(word, names, `the source has ${names.join(", ")}`);
    return match;
  });
  return [...new Set(named)];
}

/** The second half of an install or update. `extra` goes into the JSON result. */
async function reviewAndWrite({ bundles, refusals }: Collected, run: Run, extra: object): Promise<void> {
  let plans: ReviewedPlan[] = [];
  for (const plan of planInstall(bundles, run)) plans.push({ ...plan, risks: await reviewSkill(plan.bundle) });
  const shown = plans.filter((plan) => isWritten(plan) || plan.action === "conflict" || run.dryRun);
  if (shown.length) note(shown.map((plan) => formatPlan(plan, run.destination)).join("\n"));
  if (run.asks) plans = await confirmed(plans, run.signal);
  else if (run.yes && !run.acceptRisk) plans = plans.map(refuseIfRisky);
  if (!run.dryRun && plans.some(isCarriedOut)) plans = await applyPlans(plans, run, run.signal);
  report(plans, refusals, run, extra);
}

/** Skills with a high finding get a question of their own, so that a no to them keeps the others. */
async function confirmed(plans: ReviewedPlan[], signal: AbortSignal): Promise<ReviewedPlan[]> {
  const { clean, risky } = Object.groupBy(
    plans.filter(isWritten),
    (plan) => highRisks(plan).length ? "risky" : "clean",
  );
  const first = clean ?? risky;
  if (first) await requireYes(writeQuestion(first), signal);
  return clean && risky && !await askYes(writeQuestion(risky), signal) ? plans.map(refuseIfRisky) : plans;
}

function writeQuestion(plans: ReviewedPlan[]): string {
  const high = plans.flatMap(highRisks).length;
  return `Write ${counted(plans.length, "skill")}${high ? `, despite ${counted(high, "high finding")}` : ""}?`;
}

function report(plans: ReviewedPlan[], refusals: Collected["refusals"], run: Run, extra: object): void {
  const { destination, dryRun = false } = run;
  const skipped = [
    ...plans.flatMap((plan) => obstacleOf(plan) ? { name: plan.bundle.name, reason: obstacleOf(plan)! } : []),
    ...[...refusals].map(([name, reason]) => ({ name, reason })),
  ];
  const lines = skipped.map(({ name, reason }) => outcomeLine(OUTCOMES.skip[+dryRun]!, `${name}: ${reason}`)).join("");
  const total = counted(plans.length + refusals.size, "skill");
  const error = run.json
    ? lines.trimEnd()
    : `${skipped.length} of ${total} ${dryRun ? "would be" : "had to be"} skipped`;
  if (run.json) {
    const skills = plans.map((plan) => jsonOf(plan, destination));
    const written = !dryRun && (skipped.length === 0 || plans.some(isWritten));
    printJson({ skills, skipped, written, error, error_code: error && "refused", ...extra });
  } else {
    const others = plans.filter((plan) => !obstacleOf(plan));
    print(
      others.map(({ action, bundle, backup }) => outcomeLine(OUTCOMES[action][+dryRun]!, bundle.name, backup)).join(
        "",
      ) + lines,
    );
  }
  if (skipped.length === 0) return;
  complain(error);
  process.exitCode = EXIT.failed;
}

function jsonOf({ bundle, risks, action, backup }: ReviewedPlan, destination: string): object {
  const { name, files, auth_profiles, source, commit } = bundle;
  const path = join(destination, name);
  return { name, files: [...files.keys()], risks, action, path, auth_profiles, source, commit, backup };
}
