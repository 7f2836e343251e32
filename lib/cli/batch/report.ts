// What a batch prints on stdout.
import type { Usage } from "../../acp/events.ts";
import { formatDuration } from "../../base/duration.ts";
import type { Result } from "../../batch/result.ts";
import { formatCost, formatTokens } from "../acp/view.ts";
import { print, printJson } from "../output.ts";
import { formatTable, oneLine } from "../table.ts";
import type { CheckedTask } from "./check.ts";
import type { BatchFlags } from "./commands.ts";

/** What is remembered of a result. Its text is only in the file. */
export type Row = Pick<Result, "status" | "error_code" | "duration_ms" | "usage" | "worktree">;

export function rowOf({ status, error_code, duration_ms, usage, worktree }: Result): Row {
  return { status, error_code, duration_ms, usage, worktree };
}

export function formatChanges({ added, removed }: { added: number; removed: number }): string {
  return `+${added} -${removed}`;
}

export function printSummary(tasks: CheckedTask[], rows: Map<CheckedTask, Row>, flags: BatchFlags): void {
  const done = [...rows.values()].filter((row) => row.status === "done").length;
  const counts = { total: tasks.length, done, failed: rows.size - done, not_started: tasks.length - rows.size };
  if (flags.json) {
    const list = tasks.map((task) => ({
      id: task.id,
      agent: task.profile.name,
      status: "not_started",
      ...rows.get(task),
    }));
    return printJson({ ...counts, out: flags.out, tasks: list });
  }
  if (flags.agents && tasks.length > 0) print(`${comparison(tasks, rows)}\n`);
  const notStarted = counts.not_started ? `, ${counts.not_started} not started` : "";
  print(`${done} done, ${counts.failed} failed${notStarted}. The results are in ${oneLine(flags.out!)}\n`);
}

/** Each task's agents one under another, then each agent's totals. */
function comparison(tasks: CheckedTask[], rows: Map<CheckedTask, Row>): string {
  const each = tasks.map((task, index) => {
    const row = rows.get(task);
    const status = row ? row.error_code || row.status : "not started";
    return [task.id === tasks[index - 1]?.id ? "" : task.id, task.profile.name, status, ...figures(row ? [row] : [])];
  });
  const totals = [...Map.groupBy(tasks, (task) => task.profile.name)].map(([agent, own], index) => {
    const finished = own.flatMap((task) => rows.get(task) ?? []);
    const done = finished.filter((row) => row.status === "done").length;
    return [index ? "" : "(all)", agent, `${done}/${own.length} done`, ...figures(finished)];
  });
  return formatTable(["TASK", "AGENT", "STATUS", "TIME", "TOKENS", "COST", "LINES"], [...each, ...totals]);
}

/** Time, tokens, cost and lines changed, added up. */
function figures(rows: Row[]): string[] {
  const sum = <Item>(items: Item[], pick: (item: Item) => number): number =>
    items.reduce((total, item) => total + pick(item), 0);
  const tokensOf = ({ input_tokens = 0, output_tokens = 0, total_tokens }: Usage): number =>
    total_tokens ?? input_tokens + output_tokens;
  const costs = Map.groupBy(rows.flatMap((row) => row.usage.cost ?? []), (cost) => cost.currency);
  const changes = rows.flatMap((row) => row.worktree ?? []);
  return [
    rows.length > 0 && formatDuration(sum(rows, (row) => row.duration_ms)),
    formatTokens({ total_tokens: sum(rows, (row) => tokensOf(row.usage)) }).replace(" tokens", ""),
    [...costs].map(([currency, all]) => formatCost({ cost: { currency, amount: sum(all, (cost) => cost.amount) } }))
      .join(" + "),
    changes.length > 0 &&
    formatChanges({ added: sum(changes, ({ added }) => added), removed: sum(changes, ({ removed }) => removed) }),
  ].map((cell) => cell || "-");
}

/** `--dry-run`. */
export function printPlan(tasks: CheckedTask[], { json }: BatchFlags): void {
  const plans = tasks.map(({ id, profile, worktree, grants }) => ({
    id,
    agent: profile.name,
    cwd: profile.cwd,
    sandbox: profile.remote ? "remote" : profile.sandbox,
    worktree,
    read_roots: profile.readRoots,
    write_roots: worktree ? [] : profile.writeRoots,
    grants,
  }));
  if (json) return printJson({ tasks: plans });
  print(formatTable(
    ["TASK", "AGENT", "SANDBOX", "WRITES IN", "GRANTED BY THE FILE"],
    plans.map(({ id, agent, sandbox, worktree, write_roots, grants }) => [
      id,
      agent,
      sandbox,
      worktree ? "a copy" : write_roots.join(", ") || "nothing",
      grants.join("; ") || "-",
    ]),
  ));
}
