import { UsageError } from "../../base/errors.ts";
import { type Grant, grantProfiles } from "../../broker/grants.ts";
import type { SandboxChoice } from "../../config/choices.ts";
import type { Config } from "../../config/schema.ts";
import type { Enclosing } from "../../guard/subfolder.ts";
import { type LoadedSkills, selectSkills, type SkillLibrary } from "../../skills/load.ts";
import type { Task } from "../schema.ts";

/** All that a confined program is given, be it an agent or the parent's shell. Paths are real and absolute. */
export interface Rights {
  sandbox: SandboxChoice;
  cwd: string;
  readRoots: string[];
  writeRoots: string[];
  statePaths: string[];
  denyPaths: string[];
  /** The checkout whose git it gets, though it works in a subfolder. */
  repository?: Enclosing;
  /** Each file of one of these names is hidden too, in any folder of the roots. */
  denyNames: string[];
  env: Record<string, string>;
  /** Names of our own variables to pass on. `*` matches any ending. */
  inheritEnv: string[];
  /** Where its own model key may come from. These may hold the parent's model key, but no other secret. */
  keyVariables: string[];
  skills: LoadedSkills;
  /** Those that it may use through `url_fetch`. */
  authProfiles: Grant;
  /** The paths that the user named, absolute, with their links still in them. */
  spelledPaths: string[];
}

/** The skills that a task loads, and the auth profiles that they and the task ask for, `within` a parent's. */
export function skillsAndKeys(
  { task, skill, authProfile: requested = [] }: Task,
  library: SkillLibrary,
  config: Config,
  within?: Grant,
): Pick<Rights, "skills" | "authProfiles"> {
  const skills = selectSkills(library, { task, named: skill });
  const declared = skills.skills.flatMap(({ auth_profiles }) => auth_profiles);
  const granted = grantProfiles(config, { requested, declared, within });
  if (granted.length === 0 || config.tools.url_fetch.enabled) return { skills, authProfiles: granted };
  if (requested.length === 0) return { skills, authProfiles: [] };
  throw new UsageError("Cannot use --auth-profile: tools.url_fetch.enabled is false in the config");
}
