import process from "node:process";
import { UsageError } from "../../base/errors.ts";
import type { OpenOptions } from "../../skills/sources/open.ts";
import { finishInterrupted } from "../../skills/store/transaction.ts";
import { interruption } from "../interruption.ts";
import { draw, note } from "../output.ts";
import { AT_TERMINAL } from "../terminal.ts";
import { formatBytes } from "./render.ts";
import { visibleLine } from "./visible.ts";

const QUIET_MS = 1000;
/** A log keeps every line, so it gets fewer. */
const LOG_INTERVAL_MS = 5000;
const CLEAR_LINE = "\r\x1b[K";

export interface FetchFlags {
  dryRun?: boolean;
  timeout: number;
  maxBytes: number;
}

/** What `install`, `update` and `sync` do first. */
export async function startFetching(destination: string, flags: FetchFlags): Promise<OpenOptions> {
  if (flags.timeout === 0) throw new UsageError("Invalid --timeout: expected more than 0");
  const signal = interruption();
  if (!flags.dryRun) await finishInterrupted(destination, signal);
  return { destination, signal, maxBytes: flags.maxBytes, timeoutMs: flags.timeout, onProgress: fetchProgress() };
}

/** Shows how fetching goes once it has taken a second: on one line at a terminal, else as a line now and then. */
function fetchProgress(): OpenOptions["onProgress"] {
  let due = Date.now() + QUIET_MS;
  let isDrawn = false;
  return (progress) => {
    if (isDrawn) draw(CLEAR_LINE);
    isDrawn = false;
    if (!progress || Date.now() < due) return;
    const line = visibleLine(`Fetching (${formatBytes(progress.bytes)}) ${progress.what}`);
    isDrawn = AT_TERMINAL.stderr;
    if (isDrawn) return draw(line.slice(0, (process.stderr.columns || 80) - 1));
    due = Date.now() + LOG_INTERVAL_MS;
    note(line);
  };
}
