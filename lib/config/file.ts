import process from "node:process";
import { resolveUserPath } from "../base/paths.ts";

const DEFAULT_CONFIG_FILE = "~/.morph/config.yaml";

/** Where the config is read from. The working directory is never searched: a checkout cannot grant itself power. */
export function configFile(flag?: string): { path: string; named: boolean } {
  const named = flag || process.env.MISTER_MORPH_CONFIG;
  return { path: resolveUserPath(named || DEFAULT_CONFIG_FILE), named: Boolean(named) };
}
