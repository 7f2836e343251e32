import { InvalidArgumentError } from "@commander-js/extra-typings";
import { DURATION_HINT, parseDuration } from "./duration.ts";

/** Parses a flag that may be given many times. */
export function repeatable(value: string, earlier: string[] | undefined): string[] {
  return [...earlier ?? [], value];
}

/** Parses a duration flag into milliseconds. */
export function durationFlag(value: string): number {
  const ms = parseDuration(value);
  if (ms === undefined) throw new InvalidArgumentError(DURATION_HINT);
  return ms;
}

export function countFlag(value: string): number {
  if (!/^\d{1,15}$/.test(value)) throw new InvalidArgumentError("expected a whole number");
  return Number(value);
}
