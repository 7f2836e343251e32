// A task's keys are the flags of `acp spawn`, read from that command's own definition.
import { messageOf, quote, UsageError } from "../../base/errors.ts";
import { isRecord } from "../../base/records.ts";
import { suggest } from "../../base/spelling.ts";
import { MIB } from "../../base/text.ts";
import { taskCommand, type TaskFlags } from "../acp/flags.ts";
import { type Option, repeatable } from "../command.ts";

const MAX_ID_LENGTH = 200;
const MAX_SCHEMA_VALUES = MIB;

export interface TaskLine {
  id: string;
  task: string;
  flags: TaskFlags;
}

const OPTIONS = taskCommand("task").options as readonly Option[];
const keyOf = (option: Option): string => option.name().replaceAll("-", "_");
const isList = (option: Option): boolean => option.parseArg === repeatable;
const fold = (key: string): string => key.toLowerCase().replaceAll(/[-_\s]/g, "");
const OPTION_BY_KEY = new Map(
  OPTIONS.flatMap((option) => ["", ...isList(option) ? ["s"] : []].map((end) => [fold(option.name()) + end, option])),
);

/** Throws a `UsageError`. A key with no value counts as absent. */
export function parseTaskLine(value: unknown): TaskLine {
  if (!isRecord(value)) throw new UsageError("expected keys with values: id, agent, task");
  const fields: Record<string, unknown> = {};
  for (const [key, item] of Object.entries(value)) {
    const option = OPTION_BY_KEY.get(fold(key));
    const name = option?.attributeName() ?? fold(key);
    if (!option && name !== "id" && name !== "task") {
      throw new UsageError(`unknown key ${quote(key)}; ${suggest(key, ["id", "task", ...OPTIONS.map(keyOf)])}`);
    }
    if (Object.hasOwn(fields, name)) throw new UsageError(`${quote(key)} is given twice, in different spellings`);
    if (item !== null) fields[name] = option ? valueOf(option, item) : textOf(item, name);
  }
  const { id, task, ...flags } = fields as TaskFlags & { id?: string; task?: string };
  if (!id?.trim()) throw new UsageError("id is missing: it names the task's result");
  if (id.length > MAX_ID_LENGTH) throw new UsageError(`id is longer than ${MAX_ID_LENGTH} characters`);
  if (task === undefined) throw new UsageError("task is missing");
  return { id: id.trim(), task, flags };
}

/** A line's lists add to the command line's, except its write roots, which replace them. */
export function withDefaults(line: TaskFlags, defaults: TaskFlags): TaskFlags {
  const merged: Record<string, unknown> = {};
  for (const option of OPTIONS) {
    const name = option.attributeName() as keyof TaskFlags;
    const [own, given] = [line[name], defaults[name]];
    const adds = Array.isArray(own) && Array.isArray(given) && name !== "writeRoot";
    merged[name] = adds ? [...given, ...own] : own ?? given;
  }
  // A line that gives up writing has no use for the command line's place to write in.
  if (line.readOnly) Object.assign(merged, { worktree: line.worktree, writeRoot: line.writeRoot });
  return merged;
}

function valueOf(option: Option, value: unknown): unknown {
  const key = keyOf(option);
  if (key === "option" && isRecord(value)) {
    return Object.entries(value).map(([name, setting]) => `${name}=${textOf(setting, `option.${name}`)}`);
  }
  if (key === "output_schema" && isRecord(value)) return schemaText(value);
  if (isList(option)) return [value].flat().map((item) => filledText(item, key));
  // YAML 1.1 tools write `off` as `false`.
  const text = key === "sandbox" && value === false ? "off" : filledText(value, key);
  const choices = option.isBoolean() ? ["true", "false"] : option.argChoices;
  const refuse = (why: string): UsageError => new UsageError(`${key} is ${quote(value)}: ${why}`);
  if (choices) {
    const choice = text.trim().toLowerCase();
    if (!choices.includes(choice)) throw refuse(`expected one of ${choices.join(", ")}`);
    return option.isBoolean() ? choice === "true" : choice;
  }
  try {
    return option.parseArg ? option.parseArg(text, undefined) : text;
  } catch (error) {
    throw refuse(messageOf(error));
  }
}

function textOf(value: unknown, key: string): string {
  if (typeof value === "object") throw new UsageError(`${key}: expected text. In YAML, quote text that holds ": "`);
  // 1.10 and a 20-digit number would not come back as they were written.
  if (typeof value === "number" && !Number.isSafeInteger(value) && !key.startsWith("option.")) {
    throw new UsageError(`${key} reads as the number ${value}: put it in quotes`);
  }
  return String(value);
}

function filledText(value: unknown, key: string): string {
  const text = textOf(value, key);
  if (!text.trim()) throw new UsageError(`${key} is empty`);
  return text;
}

function schemaText(schema: object): string {
  let left = MAX_SCHEMA_VALUES;
  try {
    return JSON.stringify(schema, (_, value) => {
      if (--left < 0) throw new Error("its aliases expand too far");
      return value;
    });
  } catch (cause) {
    throw new UsageError(`output_schema: ${messageOf(cause)}`, { cause });
  }
}
