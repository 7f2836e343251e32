import { messageOf, quote, UsageError } from "../../base/errors.ts";
import { isRecord } from "../../base/records.ts";
import { MIB, readUserFile } from "../../base/text.ts";
import { readStdin } from "../stdin.ts";

const MAX_FILE_BYTES = 64 * MIB;
const MAX_TASKS = 100_000;

/** One task as it was written. */
export interface Entry {
  /** As in `line 3`. */
  where: string;
  /** Throws a `UsageError` if it does not parse. */
  read(): unknown;
}

/** The tasks of a JSON Lines or YAML file; `-` is stdin. */
export async function readTaskFile(path: string): Promise<Entry[]> {
  const text = path === "-" ? await readStdin(MAX_FILE_BYTES) : readUserFile(path, "task file", MAX_FILE_BYTES);
  const invalid = (problem: string): UsageError => new UsageError(`Invalid task file ${quote(path)}: ${problem}`);
  const isLines = !/\.ya?ml$/i.test(path) && /^[ \t]*([^#\s])/m.exec(text)?.[1] === "{";
  const entries = isLines ? jsonLines(text) : await yamlList(text, invalid);
  if (entries.length === 0) throw invalid("it holds no task");
  if (entries.length > MAX_TASKS) throw invalid(`it holds more than ${MAX_TASKS} tasks; split it`);
  return entries;
}

function jsonLines(text: string): Entry[] {
  return text.split(/\r\n|[\r\n]/).map((line) => line.trim()).flatMap((line, index) =>
    line === "" || line.startsWith("#") ? [] : [{ where: `line ${index + 1}`, read: () => parseLine(line) }]
  );
}

function parseLine(line: string): unknown {
  try {
    return JSON.parse(line);
  } catch (cause) {
    throw new UsageError(`expected one JSON object on each line (${messageOf(cause)})`, { cause });
  }
}

async function yamlList(text: string, invalid: (problem: string) => UsageError): Promise<Entry[]> {
  const { parseYaml, YamlError } = await import("../../base/yaml.ts");
  let tree: unknown;
  try {
    tree = parseYaml(text) ?? [];
  } catch (error) {
    throw error instanceof YamlError ? invalid(`line ${error.line}: ${error.message}`) : error;
  }
  const list = isRecord(tree) && Object.keys(tree).join() === "tasks" ? tree.tasks : tree;
  if (!Array.isArray(list)) throw invalid("expected a list of tasks, each with an id, an agent and a task");
  return list.map((item, index) => ({ where: `task ${index + 1}`, read: () => item }));
}
