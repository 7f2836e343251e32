import { Failure, quote, UsageError } from "../base/errors.ts";
import { suggest } from "../base/spelling.ts";
import type { Config } from "../config/schema.ts";

/** The ids of the auth profiles that a run may use, fixed when it starts. */
export type Grant = readonly string[];

export interface GrantRequest {
  /** From the user's `--auth-profile` flags. One that cannot be granted is an error. */
  requested?: readonly string[];
  /** From the `auth_profiles` of the loaded skills. One that cannot be granted is left out. */
  declared?: readonly string[];
  /** The parent's grant, for a task that a model started. Nothing outside it is granted. */
  within?: Grant;
}

/** The profiles that the config allows and that the user or a loaded skill asks for. Ids ignore letter case. */
export function grantProfiles(config: Config, { requested = [], declared = [], within }: GrantRequest): Grant {
  if (requested.length + declared.length === 0) return [];
  const defined = Object.keys(config.auth_profiles);
  const allowed = defined.filter((id) =>
    config.secrets.enabled && findId(config.secrets.allow_profiles, id) && (!within || within.includes(id))
  );
  for (const id of requested.filter((id) => !findId(allowed, id))) {
    const cannot = `Cannot use the auth profile ${quote(id)}`;
    if (!findId(defined, id)) {
      const fix = defined.length ? suggest(id, defined) : `add it to auth_profiles in ${quote(config.file)}`;
      throw new UsageError(`${cannot}: it is not defined; ${fix}`);
    }
    if (within) throw new Failure("denied", `${cannot}: the parent run does not have it`);
    const fix = config.secrets.enabled ? "add it to secrets.allow_profiles" : "set secrets.enabled to true";
    throw new Failure("denied", `${cannot}: the config does not allow it; ${fix} in ${quote(config.file)}`);
  }
  const wanted = [...requested, ...declared].map((id) => findId(defined, id));
  return Object.freeze(allowed.filter((id) => wanted.includes(id)));
}

export function refusalOf(grant: Grant, written: string): string {
  return `Cannot use the auth profile ${quote(written)}: this run has ${grant.join(", ") || "none"}. ` +
    "A profile must be in secrets.allow_profiles, and declared by a loaded skill or passed with --auth-profile";
}

/** The one of `ids` that `written` names. */
export function findId(ids: readonly string[], written: string): string | undefined {
  return ids.includes(written) ? written : ids.find((id) => id.toLowerCase() === written.trim().toLowerCase());
}
