import { Failure, Interrupted, UsageError } from "./errors.ts";

export const EXIT = { done: 0, failed: 1, usage: 2, timedOut: 124 } as const;

/** The signals that end a run gracefully, with their numbers, which POSIX fixes. */
const ENDING_SIGNALS: Partial<Record<NodeJS.Signals, number>> = {
  SIGHUP: 1,
  SIGINT: 2,
  SIGPIPE: 13,
  SIGTERM: 15,
};

export function exitCodeOfError(error: unknown): number {
  if (error instanceof UsageError) return EXIT.usage;
  if (error instanceof Interrupted) return 128 + (ENDING_SIGNALS[error.signal] ?? 0);
  return error instanceof Failure ? exitCodeOfErrorCode(error.code) : EXIT.failed;
}

/** The exit code for an envelope's `error_code`. `signal` is the one from `interruption`. */
export function exitCodeOfErrorCode(code: string, signal?: AbortSignal): number {
  if (code === "") return EXIT.done;
  if (code === "cancelled" && signal?.aborted) return exitCodeOfError(signal.reason);
  if (code === "invalid_request") return EXIT.usage;
  return code === "timeout" || code === "idle_timeout" ? EXIT.timedOut : EXIT.failed;
}
