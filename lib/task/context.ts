import { once } from "../base/once.ts";
import { type Secrets, secretsOf, withPatterns } from "../broker/secrets.ts";
import type { Config } from "../config/schema.ts";
import { discoverSkills, type SkillLibrary } from "../skills/load.ts";
import { type OutputSchema, readOutputSchema } from "./structured_output.ts";

/** What all the tasks of one command share: the config, its secrets, and files that are read once for them all. */
export interface Context {
  config: Config;
  secrets: Secrets;
  /** The skills in the config's folders and in these. */
  library(folders: string[]): Promise<SkillLibrary>;
  outputSchema(written: string): Promise<OutputSchema>;
}

export interface ContextOptions {
  /** The parent model's keys from outside the config, as values or `${VAR}`. */
  modelKeys?: string[];
  /** Over `skills.enabled`. */
  skillsEnabled?: boolean;
}

export async function contextOf(config: Config, { modelKeys, skillsEnabled }: ContextOptions = {}): Promise<Context> {
  const secrets = secretsOf(config, modelKeys);
  return {
    config,
    secrets: { ...secrets, redactor: await withPatterns(secrets.redactor, config) },
    library: once((folders) => discoverSkills(config, folders, skillsEnabled)),
    outputSchema: once(readOutputSchema),
  };
}
