// A task's keys as people write them in a file: in any letter case and style, and with YAML's idea of a value.
import { quote, UsageError } from "../base/errors.ts";
import { isRecord } from "../base/records.ts";
import { suggest, withoutStyle } from "../base/spelling.ts";
import { valueFor } from "../config/validate.ts";
import { type Key, spelledWith } from "../task/keys.ts";
import { type Task, TASK_KEYS } from "../task/schema.ts";

const MAX_ID_LENGTH = 200;

export type TaskLine = Task & { id: string };

const KEYS = TASK_KEYS.filter(({ isFieldOnly }) => !isFieldOnly);
const KEY_BY_SPELLING = new Map(
  KEYS.flatMap((key) => ["", ...key.isList ? ["s"] : []].map((end) => [withoutStyle(key.name) + end, key])),
);

/** Throws a `UsageError`. A key with no value counts as absent. */
export function parseTaskLine(line: unknown): TaskLine {
  if (!isRecord(line)) throw new UsageError("expected keys with values: id, agent, task");
  const fields: Record<string, unknown> = {};
  for (const [written, value] of Object.entries(line)) {
    const key = KEY_BY_SPELLING.get(withoutStyle(written));
    const name = key?.name ?? withoutStyle(written);
    if (!key && name !== "id") {
      const known = ["id", ...KEYS.map(({ name }) => spelledWith("_", name))];
      throw new UsageError(`unknown key ${quote(written)}; ${suggest(written, known)}`);
    }
    if (Object.hasOwn(fields, name)) throw new UsageError(`${quote(written)} is given twice, in different spellings`);
    if (value === null) continue;
    fields[name] = key && name !== "task"
      ? valueFor(key.schema, asField(value, key, written), written, value)
      : textOf(value, name);
  }
  return withId(fields.id, fields);
}

/** Throws a `UsageError` unless a task has the two keys that no flag can give it. */
export function withId(id: unknown, task: Task): TaskLine {
  if (typeof id !== "string" || !id.trim()) {
    throw new UsageError("id is missing: it is the text that names the task's result");
  }
  if (id.length > MAX_ID_LENGTH) throw new UsageError(`id is longer than ${MAX_ID_LENGTH} characters`);
  if (task.task === undefined) throw new UsageError("task is missing");
  return { ...task, id: id.trim() };
}

/** The value as a program would have passed it. */
function asField(value: unknown, { name, map, isList, choices, fromText }: Key, key: string): unknown {
  if (map === "whole" && isRecord(value)) return value;
  if (map === "pairs" && isRecord(value)) {
    return Object.entries(value).map(([inner, item]) =>
      `${inner}=${typeof item === "number" && name === "option" ? item : textOf(item, `${key}.${inner}`)}`
    );
  }
  if (isList) return [value].flat().map((item) => filledText(item, key));
  // YAML 1.1 tools write `off` as `false`.
  const text = value === false && choices?.includes("off") ? "off" : filledText(value, key);
  return fromText?.(text) ?? text;
}

function textOf(value: unknown, key: string): string {
  if (typeof value === "object") throw new UsageError(`${key}: expected text. In YAML, quote text that holds ": "`);
  // 1.10 and a 20-digit number would not come back as they were written.
  if (typeof value === "number" && !Number.isSafeInteger(value)) {
    throw new UsageError(`${key} reads as the number ${value}: put it in quotes`);
  }
  return String(value);
}

function filledText(value: unknown, key: string): string {
  const text = textOf(value, key);
  if (!text.trim()) throw new UsageError(`${key} is empty`);
  return text;
}
