import process from "node:process";
import { homeFolder, resolveUserPath } from "../base/paths.ts";

const DEFAULT_CONFIG_FILE = "~/.morph/config.yaml";
export const OVERRIDE_PREFIX = "MISTER_MORPH";
export const DEFAULT_STATE_FOLDER = "~/.morph";
export const DEFAULT_SKILLS = { enabled: true, dir_name: "skills", dirs: [] as string[], load: [] as string[] };

/** Where the config is read from. The working directory is never searched: a checkout cannot grant itself power. */
export function configFile(flag?: string): { path: string; named: boolean } {
  // Every command asks this first, and all of them go on to look in the home folder.
  homeFolder();
  const named = flag || process.env.MISTER_MORPH_CONFIG;
  return { path: resolveUserPath(named || DEFAULT_CONFIG_FILE), named: Boolean(named) };
}

/** Whether a variable might override a key under `prefix`. */
export function hasVariablesUnder(prefix: string): boolean {
  return Object.keys(process.env).some((name) => name.startsWith(`${prefix}_`));
}
