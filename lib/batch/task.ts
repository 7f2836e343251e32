import type { SkillLibrary } from "../skills/load.ts";
import type { AgentProfile } from "../task/profile.ts";
import type { DelegateRequest } from "../task/request.ts";

/** One checked task for one agent. */
export interface BatchTask {
  id: string;
  hash: string;
  request: DelegateRequest;
  /** What the request came to when it was checked. */
  profile: AgentProfile;
  library: SkillLibrary;
  worktree: boolean;
  /** Tasks with the same lane run one after another, in the order of the file, and in one shard. */
  lane: string;
}

export interface Shard {
  /** From 1. */
  index: number;
  count: number;
}

/** What tells one line of the results from the others. */
export function resultKey(id: string, agent: string): string {
  return JSON.stringify([id, agent.toLowerCase()]);
}

/** Deals the tasks out in turn. All agents of a task, and all tasks of a session, land in the same shard. */
export function tasksInShard<Task extends BatchTask>(tasks: Task[], { index, count }: Shard): Task[] {
  const groups = [...Map.groupBy(tasks, ({ id, lane, request }) => request.session ? lane : `id ${id}`).values()];
  return groups.filter((_, position) => position % count === index - 1).flat();
}
