// `deno task bench [FILTER...]` times us beside the peers and prints a Markdown table. It exits 1 on a missed target.
// With `--before=CHECKOUT`, the binary and the sources there take turns too, and being a tenth slower is a miss.
// Each file in scripts/bench/ exports a list of `Workload`s as its default. A filter is part of a workload's or file's name.
import { readdirSync } from "node:fs";
import { resolve } from "node:path";
import process from "node:process";
import { parseArgs } from "node:util";
import { messageOf, quote, UsageError } from "../lib/base/errors.ts";
import { isOffline } from "../tests/support/tools.ts";
import { measure } from "./bench/harness/measure.ts";
import { formatHeader, formatRow, type Outcome, problemsOf } from "./bench/harness/report.ts";
import type { Workload } from "./bench/harness/workload.ts";

async function findWorkloads(filters: string[]): Promise<Workload[]> {
  const folder = new URL("bench/", import.meta.url);
  const found: Workload[] = [];
  for (const file of readdirSync(folder).filter((name) => name.endsWith(".ts")).sort()) {
    const workloads: Workload[] = (await import(new URL(file, folder).href)).default;
    const isWanted = ({ name }: Workload): boolean =>
      !filters.length || filters.some((filter) => `${file} ${name}`.toLowerCase().includes(filter.toLowerCase()));
    found.push(...workloads.filter(isWanted));
  }
  if (!found.length) throw new UsageError(`No workload matches ${filters.map(quote).join(" or ")}`);
  return found;
}

async function main(args: string[]): Promise<number> {
  if (!isOffline()) {
    throw new UsageError("The benchmark runs with loopback only: install bubblewrap, and use `deno task bench`");
  }
  const { values: { before }, positionals } = parseArgs({
    args,
    options: { before: { type: "string" } },
    allowPositionals: true,
  });
  const workloads = await findWorkloads(positionals);
  const problems: string[] = [];
  process.stdout.write(formatHeader());
  for (const workload of workloads) {
    const outcome: Outcome = await measure(workload, before && resolve(before)).catch((error) =>
      new Error(messageOf(error))
    );
    process.stdout.write(formatRow(workload, outcome));
    problems.push(...problemsOf(workload, outcome).map((problem) => `${workload.name}: ${problem}\n`));
  }
  if (problems.length) process.stderr.write(`\n${problems.join("")}`);
  return problems.length ? 1 : 0;
}

try {
  process.exitCode = await main(process.argv.slice(2));
} catch (error) {
  if (!(error instanceof UsageError)) throw error;
  process.stderr.write(`${error.message}\n`);
  process.exitCode = 2;
}
