// Which values and variables are secret. Every `acp spawn` loads this, so it imports little.
import process from "node:process";
import { quote, unlessRefused, UsageError } from "../base/errors.ts";
import type { AuthProfile } from "../config/broker_schema.ts";
import type { Config } from "../config/schema.ts";
import { expandVariables, variablesIn } from "../config/variables.ts";
import { Redactor } from "./redactor.ts";

export interface Secrets {
  /** Covers every auth profile, allowed or not, and the parent's model keys. */
  redactor: Redactor;
  /**
   * For `SandboxRequest.isSecret`. `agentVariables` are those that the agent takes its own model key from, such as a
   * preset's (`*` matches any ending): they may hold the parent's model key, but never a profile's secret.
   */
  isSecretFor(agentVariables?: string[]): (name: string, value: string) => boolean;
}

/** Redacting less than this would mangle ordinary text, so a profile with a shorter secret cannot be used. */
const MIN_SECRET_LENGTH = 4;
/** A shorter model key is a placeholder, such as `ollama`, and a shorter part of a secret is a mere word. */
const MIN_KEY_LENGTH = 8;
const SECRET_OVERRIDE = /^MISTER_MORPH_.*(KEY|SECRET|TOKEN|PASSWORD)$/;
const VENDOR_KEY = /^([A-Z0-9]+|GOOGLE_GENERATIVE_AI)_(API_KEY|AUTH_TOKEN)$/;

/** `modelKeys` are the parent's keys from outside the config, such as a flag, as values or `${VAR}`. */
export function secretsOf(config: Config, modelKeys: string[] = []): Secrets {
  // A profile whose `secret_ref` needs an unset variable names no secret, and fails only when it is used.
  const profiles = Object.values(config.auth_profiles)
    .flatMap((profile) => unlessRefused(() => templateOf(profile, config)) ?? []);
  const models = [config.llm, ...Object.values(config.llm.profiles)]
    .flatMap(({ api_key }) => api_key?.template ?? []).concat(modelKeys);
  const profileValues = profiles.flatMap((template) => valuesOf(template, MIN_SECRET_LENGTH));
  const modelValues = models.flatMap((template) => valuesOf(template, MIN_KEY_LENGTH));
  return {
    redactor: new Redactor([...profileValues, ...modelValues]),
    isSecretFor(agentVariables = []) {
      const holdsProfileSecret = holderOf(profiles, profileValues);
      const holdsModelKey = holderOf(models, modelValues);
      const isOwnKey = (name: string): boolean =>
        agentVariables.some((own) =>
          own.endsWith("*") ? name.startsWith(own.slice(0, -1)) && VENDOR_KEY.test(name) : own === name
        );
      return (name, value) =>
        SECRET_OVERRIDE.test(name) || holdsProfileSecret(name, value) ||
        (holdsModelKey(name, value) && !isOwnKey(name));
    },
  };
}

/** `redactor` with the config's `guard.redaction.patterns`. Rejects with a `UsageError` if one is not valid. */
export async function withPatterns(redactor: Redactor, { guard: { enabled, redaction } }: Config): Promise<Redactor> {
  if (!enabled || !redaction?.enabled || redaction.patterns.length === 0) return redactor;
  const { compilePatterns } = await import("./patterns.ts");
  return redactor.with(compilePatterns(redaction.patterns.map(({ re }) => re)));
}

/** The secret of the profile `id`. Throws a `UsageError` if it is unset or unusable. */
export function resolveSecret(config: Config, id: string): string {
  const where = `the auth profile ${quote(id)}`;
  const template = templateOf(config.auth_profiles[id]!, config);
  const value = expandVariables(template, where).trim();
  const refuse = (why: string): UsageError => new UsageError(`Cannot use ${where}: ${why}`);
  // CI systems set a secret that they withhold to the empty text.
  const empty = variablesIn(template).find((name) => !process.env[name]?.trim());
  if (empty) throw refuse(`the variable ${empty} is empty; set it`);
  if (value.length < MIN_SECRET_LENGTH) throw refuse(`its secret has fewer than ${MIN_SECRET_LENGTH} characters`);
  return value;
}

function templateOf({ credential }: AuthProfile, config: Config): string {
  if (credential.secret) return credential.secret.template;
  return `\${${config.secrets.aliases[credential.secret_ref!] ?? credential.secret_ref}}`;
}

/** The whole secret, and its parts that a server may echo alone: each variable, and each half of `user:password`. */
function valuesOf(template: string, minLength: number): string[] {
  const variables = variablesIn(template).map((name) => process.env[name]);
  const whole = variables.includes(undefined) ? "" : expandVariables(template, "a secret").trim();
  const [, user = "", password = ""] = /^([^:]*):(.*)$/s.exec(whole) ?? [];
  // Some APIs take the key as the user name. A short name or an email address is no key.
  const plainUser = user.length < 2 * MIN_KEY_LENGTH || user.includes("@") ? user : undefined;
  const afterScheme = /^(?:bearer|basic|token) +(.*)$/is.exec(whole)?.[1];
  const parts = [...variables, user, password, afterScheme].map((part) => part?.trim() ?? "")
    .filter((part) => part.length >= MIN_KEY_LENGTH && part !== plainUser);
  return [...new Set([...whole.length >= minLength ? [whole] : [], ...parts])];
}

/** Accepts a variable that a template names, or whose value holds one of `values`. */
function holderOf(templates: string[], values: string[]): (name: string, value: string) => boolean {
  const names = templates.flatMap(variablesIn);
  const redactor = new Redactor(values.filter((value) => value.length >= MIN_KEY_LENGTH));
  return (name, value) => names.includes(name) || values.includes(value.trim()) || redactor.text(value) !== value;
}
