import { quote, UsageError } from "../base/errors.ts";
import type { Config } from "../config/schema.ts";
import { discoverSkills, type LoadedSkills, selectSkills, type SkillLibrary } from "../skills/load.ts";
import type { Skill } from "../skills/skill.ts";
import { locateMcpServer } from "./endpoints.ts";
import { type AgentProfile, flagOptions, resolveProfile } from "./profile.ts";
import type { AgentRequest, DelegateContext } from "./request.ts";
import type { SavedSession } from "./saved_sessions.ts";

/** All that an agent will be given, fixed before it starts. */
export interface Plan {
  config: Config;
  profile: AgentProfile;
  /** The session options that the request set, which must not be dropped in silence. */
  insisted: string[];
  skills: LoadedSkills;
  saved?: SavedSession;
}

/** Checks a request and decides the agent's rights. Starts nothing, and throws a `UsageError` for a bad request. */
export async function planAgent(request: AgentRequest, task: string, context: DelegateContext): Promise<Plan> {
  const { config, parent } = context;
  const profile = resolveProfile(config, request);
  if (!profile.remote) profile.mcpServers = profile.mcpServers.map(locateMcpServer);
  const library = context.library ?? await discoverSkills(config, request.skillsDirs);
  const skills = selectSkills(parent ? narrowed(library, parent.skills) : library, { task, named: request.skills });
  const saved = request.session === undefined
    ? undefined
    : new (await import("./saved_sessions.ts")).SavedSession(config, request.session);
  return { config, profile, insisted: Object.keys(flagOptions(request)), skills, saved };
}

/** The agent's id for the saved conversation, if there is one to continue. */
export function sessionToResume({ saved, profile }: Plan): string | undefined {
  const record = saved?.read();
  if (!record) return undefined;
  const refuse = (why: string): UsageError => new UsageError(`Cannot continue session ${quote(record.name)}: ${why}`);
  if (record.agent.toLowerCase() !== profile.name.toLowerCase()) {
    throw refuse(`it belongs to agent ${quote(record.agent)}`);
  }
  if (record.cwd !== profile.cwd) throw refuse(`it works in another folder; pass --cwd ${quote(record.cwd)}`);
  return record.session_id;
}

/** A `$skill` in a task that a model wrote can point at one of its own skills, and at no other. */
function narrowed(library: SkillLibrary, skills: Skill[]): SkillLibrary {
  const files = new Set(skills.map((skill) => skill.file_path));
  const isShared = (skill: Skill): boolean => files.has(skill.file_path);
  return {
    ...library,
    configured: [...library.found.keys()].filter(isShared),
    byWord: new Map([...library.byWord].filter(([, skill]) => isShared(skill))),
  };
}
