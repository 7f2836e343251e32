// The part of the config that the skills commands use. Building the schema would take a third of their time.
import { existsSync } from "node:fs";
import { resolveUserPath } from "../base/paths.ts";
import { configFile, DEFAULT_SKILLS, DEFAULT_STATE_FOLDER, hasVariablesUnder, OVERRIDE_PREFIX } from "./file.ts";
import type { Config } from "./schema.ts";

export type SkillsConfig = Pick<Config, "file" | "warnings" | "file_state_dir" | "skills">;

/** As `loadConfig`, but with no file and no override there is nothing to check. */
export async function loadSkillsConfig(flag?: string): Promise<SkillsConfig> {
  const { path, named } = configFile(flag);
  const isSet = named || existsSync(path) || hasVariablesUnder(OVERRIDE_PREFIX);
  if (isSet) return (await import("./load.ts")).loadConfig(flag);
  return { file: path, warnings: [], file_state_dir: resolveUserPath(DEFAULT_STATE_FOLDER), skills: DEFAULT_SKILLS };
}
