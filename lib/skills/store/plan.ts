import { join } from "node:path";
import type { Risk } from "../review/risk.ts";
import type { Bundle } from "../sources/bundle.ts";
import { formatSource, isSameSource } from "../sources/source.ts";
import { driftOf, formatDrift, snapshotOf } from "./drift.ts";
import { type Lock, lockedOf, readLock } from "./lock_file.ts";
import { changeStore } from "./transaction.ts";

export interface Plan {
  bundle: Bundle;
  action: "install" | "update" | "replace" | "unchanged" | "skip" | "conflict" | "refused";
  /** What stands in the way, for `conflict`, `refused` and `replace`. */
  reason?: string;
  /** Where the old copy went, once it is replaced. */
  backup?: string;
}

export type ReviewedPlan = Plan & { risks: Risk[] };

export interface PlanOptions {
  destination: string;
  clean?: boolean;
  skipExisting?: boolean;
}

export function isWritten({ action }: Plan): boolean {
  return action === "install" || action === "update" || action === "replace";
}

/** What installing each bundle would do. Reads only. */
export function planInstall(bundles: Bundle[], options: PlanOptions, lock = readLock(options.destination)): Plan[] {
  return bundles.map((bundle) => ({ bundle, ...decide(bundle, lock, options) }));
}

function decide(bundle: Bundle, lock: Lock, { destination, clean, skipExisting }: PlanOptions): Omit<Plan, "bundle"> {
  const folder = join(destination, bundle.name);
  const locked = lock.get(bundle.name);
  const present = snapshotOf(folder, locked);
  if (!present) return { action: "install" };
  if (skipExisting) return { action: "skip" };
  const obstacle = (reason: string): Omit<Plan, "bundle"> => ({ action: clean ? "replace" : "conflict", reason });
  if (locked && !isSameSource(locked.source, bundle.source)) {
    return obstacle(`it was installed from ${formatSource(locked.source)}`);
  }
  if (driftOf(lockedOf(bundle), clean ? snapshotOf(folder) : present).length === 0) return { action: "unchanged" };
  if (!locked) return obstacle("a folder of that name is there, and not in the lock file");
  const edits = driftOf(locked, present);
  return edits.length ? obstacle(`it was edited here (${formatDrift(edits)})`) : { action: "update" };
}

export function highRisks({ risks }: ReviewedPlan): Risk[] {
  return risks.filter(({ severity }) => severity === "high");
}

/** For a plan whose risks no person or flag answers for. */
export function refuseIfRisky(plan: ReviewedPlan): ReviewedPlan {
  const [risk] = highRisks(plan);
  if (!risk || !isWritten(plan)) return plan;
  return {
    ...plan,
    action: "refused",
    reason: `the review has a high finding (${risk.rule}, ${risk.file}:${risk.line})`,
  };
}

/** Why a plan is left out, and what would let it through. */
export function obstacleOf({ action, reason }: Plan): string | undefined {
  if (action === "conflict") return `${reason}; --clean replaces it, with a backup`;
  return action === "refused" ? `${reason}; read it, and pass --accept-risk to install anyway` : undefined;
}

/** Whether the plan goes into the lock file. */
export function isCarriedOut(plan: Plan): boolean {
  return isWritten(plan) || plan.action === "unchanged";
}

/** Writes what was approved, but for a skill that has changed meanwhile in a way that the approval did not cover. */
export function applyPlans(
  approved: ReviewedPlan[],
  options: PlanOptions,
  signal: AbortSignal,
): Promise<ReviewedPlan[]> {
  return changeStore(options.destination, signal, ({ lock, commit }) => {
    const plans = approved.map((plan): ReviewedPlan => {
      if (!isCarriedOut(plan)) return plan;
      const now = { ...plan, ...decide(plan.bundle, lock, options) };
      return isWritten(now) && !isWritten(plan) ? { ...now, action: "conflict", reason: "it changed meanwhile" } : now;
    });
    for (const { bundle } of plans.filter(isCarriedOut)) lock.set(bundle.name, lockedOf(bundle));
    const backups = commit(plans.filter(isWritten).map(({ bundle }) => bundle));
    return plans.map((plan) => ({ ...plan, backup: backups.get(plan.bundle.name) }));
  });
}
