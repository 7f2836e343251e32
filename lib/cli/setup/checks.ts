// What `doctor` looks at. Each problem's message holds its fix.
import { existsSync } from "node:fs";
import pMap from "p-map";
import { forShell, messageOf } from "../../base/errors.ts";
import { findId } from "../../broker/grants.ts";
import { resolveSecret } from "../../broker/secrets.ts";
import type { Config } from "../../config/schema.ts";
import { agentAvailability } from "../../task/availability.ts";
import { checkAgent, checkProject, type Checkup, type CheckupOptions } from "../../task/checkup.ts";
import type { Context } from "../../task/context.ts";
import { configuredAgent, profileNamed } from "../../task/plan/profile.ts";
import type { Task } from "../../task/schema.ts";
import { listBackends } from "../../sandbox/backends/choose.ts";
import type { SkillLibrary } from "../../skills/load.ts";

const AGENTS_AT_ONCE = 4;
/** These errors tell only what the agent did. */
const NO_FIX_OF_THEIR_OWN = ["agent_crashed", "agent_error", "protocol_error", "timeout"];
const AGENT_FIX = "Check that its command and args start ACP on stdio. If it needs more files or variables, " +
  "add them to read_roots, state_paths or inherit_env";

export interface Finding {
  check: "config" | "sandbox" | "skills" | "auth profile" | "project" | "agent";
  name: string;
  /** Only a `problem` fails the command. */
  status: "ok" | "note" | "problem";
  message: string;
  agent?: Checkup;
}

export function checkConfig({ file, warnings }: Config): Finding[] {
  if (warnings.length) return warnings.map((message) => ({ check: "config", name: file, status: "note", message }));
  const message = existsSync(file) ? "valid" : "none yet, which is fine; `mistermorph init` writes a starter";
  return [{ check: "config", name: file, status: "ok", message }];
}

export async function checkSandbox({ sandbox }: Config): Promise<Finding[]> {
  const backends = await listBackends();
  const chosen = backends.find(({ name, problem }) => !problem && ["auto", name].includes(sandbox));
  const findings = backends.map(({ name, problem }): Finding => ({
    check: "sandbox",
    name,
    status: problem ? "note" : "ok",
    message: problem ?? (name === chosen?.name ? "works, and is the one in use" : "works"),
  }));
  if (chosen) return findings;
  const verdict = sandbox === "off"
    ? { status: "note", message: "agents run unconfined; remove `sandbox: off` to confine them" } as const
    : { status: "problem", message: "it cannot confine an agent here; mend a backend, or choose another" } as const;
  return [...findings, { check: "sandbox", name: sandbox, ...verdict }];
}

export function checkSkills({ enabled, roots, configured, warnings }: SkillLibrary): Finding[] {
  const loaded = configured.length ? `${configured.length} loaded` : "none; `mistermorph skills install` adds some";
  return [
    { check: "skills", name: roots[0]!, status: "ok", message: enabled ? loaded : "turned off by skills.enabled" },
    ...warnings.map(({ path, message }): Finding => ({ check: "skills", name: path, status: "note", message })),
  ];
}

export function checkAuthProfiles(config: Config): Finding[] {
  const defined = Object.keys(config.auth_profiles);
  const { enabled, allow_profiles } = config.secrets;
  const unknown = allow_profiles.filter((id) => !findId(defined, id));
  return [...defined, ...unknown].map((name): Finding => {
    const finding = (status: Finding["status"], message: string): Finding => ({
      check: "auth profile",
      name,
      status,
      message,
    });
    if (unknown.includes(name)) return finding("problem", "it is allowed but not defined; add it to auth_profiles");
    if (!enabled) return finding("note", "unused, because secrets.enabled is false");
    if (!findId(allow_profiles, name)) return finding("note", "unused until secrets.allow_profiles lists it");
    try {
      resolveSecret(config, name);
      return finding("ok", "allowed, and its secret is set");
    } catch (error) {
      return finding("problem", messageOf(error));
    }
  });
}

export function checkTools(flags: Task, context: Context, options: CheckupOptions): Promise<Finding[]> {
  return checkProject(flags, context, options).then(
    (trials) => trials.map((trial) => ({ check: "project", ...trial })),
    // A sandbox or an agent that does not work has a finding of its own.
    (error) => [{ check: "project", name: "", status: "note", message: `not tried: ${messageOf(error)}` }],
  );
}

/** Starts the `named` agents, or else every profile and installed preset that needs no download. */
export async function checkAgents(
  context: Context,
  named: string[] | undefined,
  options: CheckupOptions,
): Promise<Finding[]> {
  const { config } = context;
  const known = agentAvailability(config).filter(({ name }) => configuredAgent(config, name)?.enable !== false)
    .filter(({ source, status }) => source === "config" || status === "installed");
  const names = named?.map((name) => profileNamed(config, name).name) ?? known.map(({ name }) => name);
  if (names.length === 0) {
    const message = "none is installed; `mistermorph doctor --agent claude` downloads and checks one";
    return [{ check: "agent", name: "", status: "note", message }];
  }
  return await pMap(names, async (name): Promise<Finding> => {
    if (!named && known.find((agent) => agent.name === name)?.status === "npx") {
      const message = `not started, as it may need a download; check it with --agent ${forShell(name)}`;
      return { check: "agent", name, status: "note", message };
    }
    const agent = await checkAgent(name, context, options);
    return { check: "agent", name, status: agent.error ? "problem" : "ok", message: describe(agent), agent };
  }, { concurrency: AGENTS_AT_ONCE });
}

function describe({ identity, signed_in, error, error_code }: Checkup): string {
  if (error) return NO_FIX_OF_THEIR_OWN.includes(error_code) ? `${error}\n${AGENT_FIX}` : error;
  const signIn = signed_in === "yes" ? "it is signed in" : "it does not tell whether it is signed in";
  return `${identity || "it"} starts and speaks ACP; ${signIn}`;
}
