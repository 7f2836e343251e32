import type * as z from "zod";
import { quote, UsageError } from "../base/errors.ts";
import { isRecord } from "../base/records.ts";

export type KeyPath = readonly PropertyKey[];

const MAX_PROBLEMS_SHOWN = 10;
/** Most schemas parse one value in the life of the process, and compiling a parser for each takes longer than that. */
const ONCE = { jitless: true };

/** As in `acp.agents[0].name`. */
export function formatKey(path: KeyPath): string {
  return path.map((key, index) => typeof key === "number" ? `[${key}]` : `${index ? "." : ""}${String(key)}`).join("");
}

/** The key of `holder` that `key` was read from: sections take their keys in any letter case. */
export function writtenKey(holder: object, key: PropertyKey): PropertyKey {
  return key in holder ? key : Object.keys(holder).find((written) => written.toLowerCase() === key) ?? key;
}

export function valueAt(tree: unknown, path: KeyPath): unknown {
  return path.reduce(
    (node, key) => isRecord(node) || Array.isArray(node) ? Reflect.get(node, writtenKey(node, key)) : undefined,
    tree,
  );
}

/** Checks what a user wrote. The error names `source`, and each bad key with its value and what was expected. */
export function validate<T>(schema: z.ZodType<T>, value: unknown, source: string): T {
  const result = schema.safeParse(value, ONCE);
  if (result.success) return result.data;
  throw invalid(source, result.error.issues.map((issue) => describe(issue, value)));
}

export function invalid(source: string, problems: string[]): UsageError {
  const list = problems.slice(0, MAX_PROBLEMS_SHOWN).join("\n  ");
  return new UsageError(`Invalid ${source}:${problems.length > 1 ? "\n  " : " "}${list}`);
}

/** Checks the value of one key. The error shows it as it was `written`. */
export function valueFor<T>(schema: z.ZodType<T>, value: unknown, key: string, written: unknown = value): T {
  const { data, error } = schema.safeParse(value, ONCE);
  if (!error) return data;
  const issue = error.issues[0]!;
  if (written === null) throw new UsageError(`${key} is null: ${issue.message}`);
  throw new UsageError(describe({ ...issue, path: [key, ...issue.path] }, { [key]: written }));
}

function describe(issue: z.core.$ZodIssue, tree: unknown): string {
  if (issue.path.length === 0) return issue.message;
  const value = valueAt(tree, issue.path);
  const key = formatKey(issue.path);
  if (issue.code === "custom") return `${key}: ${issue.message}`;
  if (value === undefined || value === null) return `${key} is missing`;
  // A nested value may hold a secret.
  return `${key}${typeof value === "object" ? "" : ` is ${quote(value)}`}: ${issue.message}`;
}
