import { basename } from "node:path";
import type { Extension } from "../acp/dialect.ts";
import { claude } from "./claude.ts";
import { codex } from "./codex.ts";
import { cursor } from "./cursor.ts";
import { gemini } from "./gemini.ts";
import { MODEL_ERRORS } from "./model_errors.ts";
import { opencode } from "./opencode.ts";
import type { Preset } from "./preset.ts";
import { REGISTRY } from "./registry.ts";

export const PRESETS: Preset[] = [claude, codex, gemini, opencode, cursor, ...REGISTRY];

/** Understood from any agent, since a profile may start one through a wrapper that we cannot see into. */
export const EXTENSIONS: Extension[] = [...PRESETS.flatMap(({ extension }) => extension ?? []), MODEL_ERRORS];

/** Programs that run a package or script named in their arguments. */
const RUNNERS = new Set(["npx", "bunx", "pnpx", "npm", "pnpm", "yarn", "node", "bun", "deno"]);
const RUNNER_VERBS = new Set(["exec", "dlx", "x", "run"]);

export function presetNamed(name: string | undefined): Preset | undefined {
  return PRESETS.find((preset) => preset.name === name?.toLowerCase());
}

/** The preset of the agent that this command line starts, if it is a well-known one. */
export function presetOfCommand(command: string, args: string[]): Preset | undefined {
  const target = RUNNERS.has(basename(command))
    ? args.find((arg) => !arg.startsWith("-") && !RUNNER_VERBS.has(arg)) ?? ""
    : command;
  const packageName = target.replace(/^npm:/, "").replace(/(?<=[^/])@[^/:]*$/, "");
  const commandName = target.startsWith("@") ? target : basename(packageName);
  return PRESETS.find((preset) => {
    const packages = [preset.npm?.name ?? [], preset.aliases ?? []].flat();
    if (packages.some((name) => name === packageName || target.includes(`/node_modules/${name}/`))) return true;
    // A name as common as `agent` counts only with the preset's arguments.
    const hasArguments = preset.args.every((arg) =>
      args.includes(arg) || args.includes(arg.replace("--", "--experimental-"))
    );
    return hasArguments && [preset.command, ...packages].includes(commandName);
  });
}
