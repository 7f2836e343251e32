import { join } from "node:path";
import { Failure, quote } from "../../base/errors.ts";
import type { Risk } from "../review/risk.ts";
import type { Bundle } from "../sources/bundle.ts";
import { formatSource, isSameSource } from "../sources/source.ts";
import { driftOf, formatDrift, snapshotOf } from "./drift.ts";
import { type Lock, lockedOf, readLock } from "./lock_file.ts";
import { changeStore } from "./transaction.ts";

export interface Plan {
  bundle: Bundle;
  action: "install" | "update" | "replace" | "unchanged" | "skip" | "conflict";
  /** What stands in the way, for `conflict` and `replace`. */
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
  const present = snapshotOf(join(destination, bundle.name));
  if (!present) return { action: "install" };
  if (skipExisting) return { action: "skip" };
  const locked = lock.get(bundle.name);
  const obstacle = (reason: string): Omit<Plan, "bundle"> => ({ action: clean ? "replace" : "conflict", reason });
  if (locked && !isSameSource(locked.source, bundle.source)) {
    return obstacle(`it was installed from ${formatSource(locked.source)}`);
  }
  if (driftOf(lockedOf(bundle), present).length === 0) return { action: "unchanged" };
  if (!locked) return obstacle("a folder of that name is there, and not in the lock file");
  const edits = driftOf(locked, present);
  return edits.length ? obstacle(`it was edited here (${formatDrift(edits)})`) : { action: "update" };
}

/** Why these plans may not be carried out, if they may not. `acceptsRisk` when a person or a flag answers for it. */
export function refusalOf(plans: (Plan & { risks?: Risk[] })[], acceptsRisk: boolean): Failure | undefined {
  const reasons = plans.flatMap((plan) => {
    const name = quote(plan.bundle.name);
    if (plan.action === "conflict") return `Cannot replace ${name}: ${plan.reason}; --clean replaces it, with a backup`;
    if (acceptsRisk || !isWritten(plan) || !plan.risks?.some(({ severity }) => severity === "high")) return [];
    return `Refused ${name}: the review has a high finding; read it, and pass --accept-risk to install anyway`;
  });
  return reasons.length ? new Failure("refused", [...reasons, "Nothing was written."].join("\n")) : undefined;
}

/** Writes what was approved, unless the destination has changed meanwhile in a way that the approval did not cover. */
export function applyPlans(
  approved: ReviewedPlan[],
  options: PlanOptions,
  signal: AbortSignal,
): Promise<ReviewedPlan[]> {
  return changeStore(options.destination, signal, ({ lock, commit }) => {
    const plans = approved.map((plan): ReviewedPlan => {
      if (plan.action === "skip") return plan;
      const now = { ...plan, ...decide(plan.bundle, lock, options) };
      return isWritten(now) && !isWritten(plan) ? { ...now, action: "conflict", reason: "it changed meanwhile" } : now;
    });
    const refusal = refusalOf(plans, true);
    if (refusal) throw refusal;
    for (const { bundle, action } of plans) if (action !== "skip") lock.set(bundle.name, lockedOf(bundle));
    const backups = commit(plans.filter(isWritten).map(({ bundle }) => bundle));
    return plans.map((plan) => ({ ...plan, backup: backups.get(plan.bundle.name) }));
  });
}
