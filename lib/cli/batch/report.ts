// What a batch prints on stdout.
import type { Usage } from "../../acp/events.ts";
import { formatDuration } from "../../base/duration.ts";
import type { Batch } from "../../batch/schema.ts";
import type { Summary } from "../../batch/summary.ts";
import type { BatchTask } from "../../batch/task.ts";
import { formatChanges, formatCost, formatTokens } from "../acp/view.ts";
import { print, printJson } from "../output.ts";
import { formatTable, oneLine } from "../table.ts";

export function printSummary(summary: Summary, { json, agents }: Batch): void {
  const { done, failed, not_started, out, tasks } = summary;
  if (json) return printJson(summary);
  if (agents && tasks.length > 0) print(`${comparison(tasks)}\n`);
  print(
    `${done} done, ${failed} failed${not_started ? `, ${not_started} not started` : ""}. The results are in ${
      oneLine(out)
    }\n`,
  );
}

/** Each task's agents one under another, then each agent's totals. */
function comparison(tasks: Summary["tasks"]): string {
  const each = tasks.map((task, index) => {
    const status = task.status === "not_started" ? "not started" : task.error_code || task.status;
    return [task.id === tasks[index - 1]?.id ? "" : task.id, task.agent, status, ...figures([task])];
  });
  const totals = [...Map.groupBy(tasks, (task) => task.agent)].map(([agent, own], index) => {
    const done = own.filter((task) => task.status === "done").length;
    return [index ? "" : "(all)", agent, `${done}/${own.length} done`, ...figures(own)];
  });
  return formatTable(["TASK", "AGENT", "STATUS", "TIME", "TOKENS", "COST", "LINES"], [...each, ...totals]);
}

/** Time, tokens, cost and lines changed, added up. */
function figures(tasks: Summary["tasks"]): string[] {
  const rows = tasks.filter((task) => task.status !== "not_started");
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
export function printPlan(tasks: BatchTask[], { json }: Batch): void {
  const plans = tasks.map(({ id, plan }) => ({
    id,
    agent: plan.agent,
    cwd: plan.cwd,
    sandbox: plan.remote ? "remote" : plan.sandbox,
    worktree: Boolean(plan.checkout),
    read_roots: plan.readRoots,
    write_roots: plan.checkout ? [] : plan.writeRoots,
    grants: plan.widenings,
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
