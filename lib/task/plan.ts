import { forShell, quote, UsageError } from "../base/errors.ts";
import { type Grant, grantProfiles } from "../broker/grants.ts";
import type { Redactor } from "../broker/redactor.ts";
import { secretsOf, withPatterns } from "../broker/secrets.ts";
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
  /** The auth profiles that the agent may use through `url_fetch`. */
  grant: Grant;
  /** Whether the user asked for one by name, so that running without it would ignore an order. */
  needsGrant: boolean;
  redactor: Redactor;
  isSecret(name: string, value: string): boolean;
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
  const requested = request.authProfiles ?? [];
  const declared = skills.skills.flatMap((skill) => skill.auth_profiles);
  const granted = grantProfiles(config, { requested, declared, within: parent?.authProfiles });
  const grant = granted.length > 0 && config.tools.url_fetch.enabled ? granted : [];
  if (requested.length > 0 && grant.length === 0) {
    throw new UsageError("Cannot use --auth-profile: tools.url_fetch.enabled is false in the config");
  }
  const secrets = context.secrets ?? secretsOf(config);
  const redactor = await withPatterns(secrets.redactor, config);
  const isSecret = secrets.isSecretFor(ownVariables(profile));
  refuseSecretsIn(profile, isSecret);
  const insisted = Object.keys(flagOptions(request));
  return { config, profile, insisted, skills, grant, needsGrant: requested.length > 0, redactor, isSecret, saved };
}

/** Where the agent's own model key may come from. Of `inherit_env`, only the names that look like a vendor's key. */
function ownVariables({ preset, env, inheritEnv }: AgentProfile): string[] {
  return [...preset?.variables ?? [], ...Object.keys(env), ...inheritEnv.map((name) => name.replace(/\*?$/, "*"))];
}

/** The sandbox filters the environment. These reach the agent by other ways. */
function refuseSecretsIn({ name, args, sessionOptions, mcpServers }: AgentProfile, isSecret: Plan["isSecret"]): void {
  const given = { args, session_options: sessionOptions, mcp_servers: mcpServers };
  const leak = Object.entries(given).find(([, value]) => isSecret("", JSON.stringify(value)));
  if (!leak) return;
  throw new UsageError(
    `Cannot start agent ${quote(name)}: its ${leak[0]} hold the secret of an auth profile or llm.api_key, ` +
      "which no agent may see. Give it a key of its own",
  );
}

/** The agent's id for the saved conversation, if there is one to continue. */
export function sessionToResume({ saved, profile }: Plan): string | undefined {
  const record = saved?.read();
  if (!record) return undefined;
  const refuse = (why: string): UsageError => new UsageError(`Cannot continue session ${quote(record.name)}: ${why}`);
  if (record.agent.toLowerCase() !== profile.name.toLowerCase()) {
    throw refuse(`it belongs to agent ${quote(record.agent)}`);
  }
  if (record.cwd !== profile.cwd) throw refuse(`it works in another folder; pass --cwd ${forShell(record.cwd)}`);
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
