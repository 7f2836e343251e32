import { messageOf, quote, UsageError } from "../base/errors.ts";
import { isRecord } from "../base/records.ts";
import { MIB, readUserFile } from "../base/text.ts";
import { parseFields } from "../task/fields.ts";
import { taskSchema } from "../task/schema.ts";
import { parseTaskLine, type TaskLine, withId } from "./task_line.ts";

export const MAX_FILE_BYTES = 64 * MIB;
const MAX_TASKS = 100_000;

/** One task as it was written. */
export interface Entry {
  /** As in `line 3`. */
  where: string;
  /** Throws a `UsageError` if it does not parse. */
  read(): TaskLine;
}

export function readTaskFile(path: string): Promise<Entry[]> {
  return entriesIn(readUserFile(path, "task file", MAX_FILE_BYTES), path);
}

/** The tasks that a program passed. */
export function entriesOf(tasks: { id: unknown }[]): Entry[] {
  if (!Array.isArray(tasks) || tasks.length > MAX_TASKS) {
    throw new UsageError(`Expected the path of a task file, or a list of up to ${MAX_TASKS} tasks`);
  }
  return Array.from(tasks, (given, index) => {
    const task = isRecord(given) ? { ...given } : given;
    return { where: `task ${index + 1}`, read: () => withId(task?.id, parseFields(taskSchema, task, ["id"])) };
  });
}

/** The tasks in JSON Lines or YAML. */
export async function entriesIn(text: string, path: string): Promise<Entry[]> {
  const invalid = (problem: string): UsageError => new UsageError(`Invalid task file ${quote(path)}: ${problem}`);
  const written = text.split(/\r\n|[\r\n]/);
  const lines = written.map((line) => line.trim());
  const garbled = lines.findIndex((line) => /[\0\ufffd]/.test(line));
  if (garbled >= 0) throw invalid(`line ${garbled + 1} has a garbled character; save the file as UTF-8`);
  const entries = isJsonLines(path, lines.values().filter(hasContent).take(2).toArray())
    ? jsonLines(lines)
    : await yamlList(text, misreadings(written), invalid);
  if (entries.length === 0) throw invalid("it holds no task");
  if (entries.length > MAX_TASKS) throw invalid(`it holds more than ${MAX_TASKS} tasks; split it`);
  return entries;
}

const hasContent = (line: string): boolean => line !== "" && !line.startsWith("#");

/** Any other JSON, such as an array or `{"tasks": […]}`, is read as YAML, whatever the file is called. */
function isJsonLines(path: string, [first = "", second = ""]: string[]): boolean {
  if (/\.ya?ml$/i.test(path) || /^(\[|\{\s*"tasks"\s*:)/i.test(first + second)) return false;
  return /\.(jsonl|ndjson)$/i.test(path) || (first.startsWith("{") && (first.endsWith("}") || second.startsWith("{")));
}

function jsonLines(lines: string[]): Entry[] {
  return lines.flatMap((line, index) =>
    hasContent(line) ? [{ where: `line ${index + 1}`, read: () => parseTaskLine(parseLine(line)) }] : []
  );
}

function parseLine(line: string): unknown {
  try {
    return JSON.parse(line);
  } catch (cause) {
    throw new UsageError(`expected one JSON object on each line (${messageOf(cause)})`, { cause });
  }
}

async function yamlList(
  text: string,
  misread: Map<string, string>,
  invalid: (problem: string) => UsageError,
): Promise<Entry[]> {
  const { parseYaml, YamlError } = await import("../base/yaml.ts");
  let tree: unknown;
  try {
    tree = parseYaml(text) ?? [];
  } catch (error) {
    throw error instanceof YamlError ? invalid(`line ${error.line}: ${error.message}`) : error;
  }
  const list = isRecord(tree) && Object.keys(tree).join().toLowerCase() === "tasks" ? Object.values(tree)[0] : tree;
  if (!Array.isArray(list)) {
    throw invalid("expected a list of tasks, at the top or alone under `tasks`, each with an id, an agent and a task");
  }
  return list.map((item, index) => ({
    where: `task ${index + 1}`,
    read: () => parseTaskLine(asWritten(item, misread)),
  }));
}

/** White space is left out, since YAML folds it. */
const pairOf = (key: string, value: unknown): string =>
  JSON.stringify([key, typeof value === "string" ? value.replaceAll(/\s/g, "") : value]);

/** YAML reads `id: 007` as 7, and `task: Fix #12` as "Fix". Gives what was written, by the key and what is read. */
function misreadings(lines: string[]): Map<string, string> {
  const found = new Map<string, string>();
  for (const [key, written] of plainTasks(lines)) {
    const comment = written.search(/\s#/);
    if (comment >= 0 && /\S/.test(written.charAt(comment + 2))) {
      found.set(pairOf(key, written.slice(0, comment)), written);
    }
  }
  for (const line of lines) {
    for (const [, key, number] of line.matchAll(/\b(\w{1,64}): +([\d+.-][\w.+-]*)/g)) {
      if (Number.isFinite(+number!) && `${+number!}` !== number) found.set(pairOf(key!, +number!), number!);
    }
  }
  return found;
}

/** Each task that has no quotes, as it was written: it goes on while lines are indented past the key. */
function* plainTasks(lines: string[]): Generator<[key: string, written: string]> {
  for (let at = 0; at < lines.length; at++) {
    const [, indent = "", key, rest = ""] =
      /^([ -]*)["']?([\w-]{1,20})["']? *:(?:\s+(?:[&!]\S*\s*)*(.*))?$/.exec(lines[at]!) ?? [];
    // What stands under a bare key is a value only for the task. Any other may hold a list or a map.
    if (!key || (!/^[^#]/.test(rest) && !key.match(/^task$/i))) continue;
    const parts = [rest];
    const goesOn = (line: string): boolean => !/\S/.test(line.slice(0, indent.length + 1));
    while (at + 1 < lines.length && goesOn(lines[at + 1]!)) parts.push(lines[++at]!.trim());
    const written = parts.slice(Math.max(0, parts.findIndex(hasContent))).join(" ").trim();
    if (/^task$/i.test(key) && !/^["'|>[{]/.test(written)) yield [key, written];
  }
}

function asWritten(item: unknown, misread: Map<string, string>): unknown {
  for (const [key, value] of isRecord(item) ? Object.entries(item) : []) {
    if (/^envs?$/i.test(key)) asWritten(value, misread);
    const written = typeof value !== "object" && misread.get(pairOf(key, value));
    if (written) throw new UsageError(`YAML reads ${key} ${quote(written)} as ${quote(value)}: put it in quotes`);
  }
  return item;
}
