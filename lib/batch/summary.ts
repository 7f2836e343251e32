import type { Result } from "./result.ts";
import type { BatchTask } from "./task.ts";

/** What is remembered of a result. Its text is only in the file. */
export type Row = Pick<Result, "status" | "error_code" | "duration_ms" | "usage" | "worktree">;

/** The totals of a batch, with the done results of earlier runs. */
export interface Summary {
  total: number;
  done: number;
  failed: number;
  not_started: number;
  out: string;
  tasks: ({ id: string; agent: string } & (Row | { status: "not_started" }))[];
}

export function rowOf({ status, error_code, duration_ms, usage, worktree }: Result): Row {
  return { status, error_code, duration_ms, usage, worktree };
}

export function summaryOf(tasks: BatchTask[], rows: Map<BatchTask, Row>, out: string): Summary {
  const done = [...rows.values()].filter((row) => row.status === "done").length;
  return {
    total: tasks.length,
    done,
    failed: rows.size - done,
    not_started: tasks.length - rows.size,
    out,
    tasks: tasks.map((task) => ({
      id: task.id,
      agent: task.plan.agent,
      ...rows.get(task) ?? { status: "not_started" },
    })),
  };
}
