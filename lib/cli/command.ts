import { type CommandUnknownOpts, InvalidArgumentError } from "@commander-js/extra-typings";
import { DURATION_HINT, parseDuration } from "../base/duration.ts";
import type { Config } from "../config/schema.ts";

export { Argument, Command, CommanderError, InvalidArgumentError, Option } from "@commander-js/extra-typings";
export type { CommandUnknownOpts };

/** The `--config` flag, wherever on the command line it stood. */
export function configFlag(command: CommandUnknownOpts): string | undefined {
  return (command.optsWithGlobals() as { config?: string }).config;
}

export async function configOf(command: CommandUnknownOpts): Promise<Config> {
  const { loadConfig } = await import("../config/load.ts");
  return loadConfig(configFlag(command));
}

/** Help text that ends a command's `--help`. */
export function examples(...lines: string[]): string {
  return `\nExample${lines.length > 1 ? "s" : ""}:\n${lines.map((line) => `  ${line}`).join("\n")}`;
}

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
