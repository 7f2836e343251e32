import { once } from "node:events";
import { fstatSync } from "node:fs";
import process from "node:process";
import { UsageError } from "../base/errors.ts";
import { readCapped } from "../base/streams.ts";
import { decodeText, isGarbled, MIB } from "../base/text.ts";
import { settlesWithin } from "../base/waiting.ts";

/** A caller may leave stdin open with no thought of writing to it, as CI systems and other programs do. */
const FIRST_BYTE_MS = 3000;

export const GARBLED_STDIN =
  "Cannot read stdin: it is not UTF-8 text; convert it, as with `iconv -f windows-1252 -t utf-8`";

/** All of stdin, as text. */
export async function readStdin(maxBytes: number): Promise<string> {
  const { body, truncated } = await readCapped(process.stdin, maxBytes);
  if (truncated) throw new UsageError(`Cannot read stdin: it is larger than ${maxBytes / MIB} MiB`);
  if (isGarbled(body)) throw new UsageError(GARBLED_STDIN);
  return decodeText(body);
}

/** What is piped in beside a task that was typed. Nothing from a terminal or /dev/null, which are not even opened. */
export function pipedInput(maxBytes: number, onNotice: (message: string) => void): Promise<string> | undefined {
  const stats = fstatSync(0);
  if (!stats.isFIFO() && !stats.isSocket() && !stats.isFile()) return undefined;
  const reading = (async () => {
    if (await settlesWithin(once(process.stdin, "readable"), FIRST_BYTE_MS)) return readStdin(maxBytes);
    onNotice(
      `Nothing came on stdin within ${
        FIRST_BYTE_MS / 1000
      } s, so the task goes without it. Add </dev/null to skip the wait`,
    );
    return "";
  })();
  reading.catch(() => {/* The task hears of it, unless it has failed by then. */});
  return reading;
}
