import process from "node:process";
import type { FetchOptions } from "../../skills/sources/bundle.ts";
import { note } from "../output.ts";
import { formatBytes } from "./render.ts";
import { visibleLine } from "./visible.ts";

const QUIET_MS = 1000;
/** A log keeps every line, so it gets fewer. */
const LOG_INTERVAL_MS = 5000;
const CLEAR_LINE = "\r\x1b[K";

/** Shows how fetching goes once it has taken a second: on one line at a terminal, else as a line now and then. */
export function fetchProgress(): FetchOptions["onProgress"] {
  let due = Date.now() + QUIET_MS;
  let isDrawn = false;
  return (progress) => {
    if (isDrawn) process.stderr.write(CLEAR_LINE);
    isDrawn = false;
    if (!progress || Date.now() < due) return;
    const line = visibleLine(`Fetching (${formatBytes(progress.bytes)}) ${progress.what}`);
    isDrawn = Boolean(process.stderr.isTTY);
    if (isDrawn) return void process.stderr.write(line.slice(0, (process.stderr.columns || 80) - 1));
    due = Date.now() + LOG_INTERVAL_MS;
    note(line);
  };
}
