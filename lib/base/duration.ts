import parse from "parse-duration";

/** Timers overflow past 2^31 ms and would fire at once. */
export const MAX_DURATION_MS = 24 * 24 * 60 * 60 * 1000;
const GO_DURATION = /^(0|(\d+(\.\d+)?(ms|s|m|h))+)$/;

export const DURATION_HINT = "expected a duration such as 90s, 10m or 1h30m, up to 576h";

/** Milliseconds, or `undefined` for anything but Go's form: a bare `30` could mean any unit. */
export function parseDuration(text: string): number | undefined {
  const compact = text.toLowerCase().replaceAll(" ", "");
  const ms = GO_DURATION.test(compact) ? parse(compact) : null;
  return ms === null || ms > MAX_DURATION_MS ? undefined : ms;
}

export function formatDuration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)}ms`;
  if (ms < 60_000) return `${Number((ms / 1000).toFixed(1))}s`;
  const seconds = Math.round(ms / 1000);
  return `${Math.floor(seconds / 60)}m${seconds % 60 ? `${seconds % 60}s` : ""}`;
}
