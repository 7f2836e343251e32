import type { CommandUnknownOpts } from "@commander-js/extra-typings";
import type { Config } from "../config/schema.ts";
import { warn } from "./output.ts";

export { Argument, Command, CommanderError, InvalidArgumentError, Option } from "@commander-js/extra-typings";
export { countFlag, durationFlag, repeatable } from "../base/flag_values.ts";
export type { CommandUnknownOpts };

/** The `--config` flag, wherever on the command line it stood. */
export function configFlag(command: CommandUnknownOpts): string | undefined {
  return (command.optsWithGlobals() as { config?: string }).config;
}

export async function configOf(command: CommandUnknownOpts): Promise<Config> {
  const { loadConfig } = await import("../config/load.ts");
  return warnedOf(await loadConfig(configFlag(command)));
}

export function warnedOf<Loaded extends Pick<Config, "warnings">>(config: Loaded): Loaded {
  config.warnings.forEach(warn);
  return config;
}

/** Help text that ends a command's `--help`. */
export function examples(...lines: string[]): string {
  return `\nExample${lines.length > 1 ? "s" : ""}:\n${lines.map((line) => `  ${line}`).join("\n")}`;
}
