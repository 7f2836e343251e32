import process from "node:process";
import { presetNamed } from "../../agents/presets.ts";
import { quote, UsageError } from "../../base/errors.ts";
import type { Secrets } from "../../broker/secrets.ts";
import type { AgentConfig } from "../../config/agent_schema.ts";
import type { Task } from "../schema.ts";
import type { Launch } from "./profile.ts";
import type { Rights } from "./rights.ts";

/** A name with a value, a name alone, or the start of some names. */
const VARIABLE = /^(?:([A-Za-z_][\w.-]*)=([^\0]*)|[A-Za-z_][\w.-]*\*?)$/;

/** The variables of an agent: its preset's, its profile's, and over those the task's. */
export function variablesOf(
  { env: asked = [] }: Task,
  profile: AgentConfig,
  { preset, remote }: Launch,
  secrets: Secrets,
): Pick<Rights, "env" | "inheritEnv" | "keyVariables"> {
  const { variables = [] } = presetNamed(preset) ?? {};
  const env: Record<string, string> = { ...profile.env };
  const inherited = [...profile.inherit_env];
  for (const item of asked) {
    const [isValid, name, value] = VARIABLE.exec(item) ?? [];
    if (!isValid) throw new UsageError(`Invalid --env ${quote(item.split("=")[0])}: expected NAME or NAME=value`);
    if (name) env[name] = value!;
    else {
      delete env[item];
      inherited.push(item);
    }
  }
  // Of those that are passed on, only the names that look like a vendor's key.
  const keyVariables = [...variables, ...Object.keys(env), ...inherited.map((name) => name.replace(/\*?$/, "*"))];
  const isSecret = secrets.isSecretFor(keyVariables);
  const secret = asked.map((item) => item.split("=")[0]!).find((name) =>
    isSecret(name, env[name] ?? process.env[name] ?? "")
  );
  if (secret) {
    throw new UsageError(
      `Cannot use --env ${secret}: it holds the secret of an auth profile or llm.api_key, which no agent may see. ` +
        "Pass --auth-profile, or a key of its own",
    );
  }
  // What we start for a remote agent is its terminals, which need no model key.
  return { env, inheritEnv: [...remote ? [] : variables, ...inherited], keyVariables };
}
