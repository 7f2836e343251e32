// One line of a results file.
import { UsageError } from "../base/errors.ts";
import { isRecord } from "../base/records.ts";
import { KIB } from "../base/text.ts";
import type { Envelope } from "../task/envelope.ts";

export const RESULTS_VERSION = 1;
const LINE_START = '{"version":';
const PIECE_LENGTH = 64 * KIB;

export interface Result extends Envelope {
  version: typeof RESULTS_VERSION;
  id: string;
  agent: string;
  /** Of what was asked, so that `--resume` notices a task that was edited after it was done. */
  task_hash: string;
  attempts: number;
}

/** The line, in pieces: an agent's text may take many megabytes, and is in it twice. */
export function* resultPieces(result: Result): Generator<string> {
  let piece = "";
  for (const [index, [key, value]] of Object.entries(result).entries()) {
    piece += `${index ? "," : "{"}"${key}":`;
    if (typeof value !== "string" || value.length <= PIECE_LENGTH) {
      piece += JSON.stringify(value);
      continue;
    }
    yield `${piece}"`;
    for (let start = 0, end; start < value.length; start = end) {
      end = start + PIECE_LENGTH;
      if (value.codePointAt(end - 1)! > 0xffff) end++;
      yield JSON.stringify(value.slice(start, end)).slice(1, -1);
    }
    piece = '"';
  }
  yield `${piece}}\n`;
}

/** `undefined` for a blank line, or a last one that a kill cut short. `where` starts the error for any other. */
export function resultIn(line: string, isWhole: boolean, where: string): Result | undefined {
  const text = line.trim();
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    if (!text || (!isWhole && LINE_START.startsWith(text.slice(0, LINE_START.length)))) return undefined;
  }
  if (isRecord(value) && Number(value.version) > RESULTS_VERSION) {
    throw new UsageError(`${where} was written by a newer release; upgrade mistermorph`);
  }
  const isResult = isRecord(value) && value.version === RESULTS_VERSION && isRecord(value.usage) &&
    ["id", "agent", "status", "task_hash", "task_id"].every((key) => typeof Reflect.get(value, key) === "string");
  if (!isResult) throw new UsageError(`${where} is not a result of \`acp batch\``);
  return value as Result;
}
