import type { Plan } from "../task/plan/plan.ts";

/** One planned task for one agent. */
export interface BatchTask {
  id: string;
  /** As the user sees it: the id, with the agent if several are compared. */
  label: string;
  hash: string;
  plan: Plan;
  /** Tasks with the same lane run one after another, in the order of the file, and in one shard. */
  lane: string;
  /** The real path of the task's own events file. */
  events?: string;
}

/** What tells one line of the results from the others. */
export function resultKey(id: string, agent: string): string {
  return JSON.stringify([id, agent.toLowerCase()]);
}
