import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { PRESETS } from "../agents/presets.ts";
import { hasCode } from "../base/errors.ts";
import { realPath } from "../base/paths.ts";
import { ownPathsOf } from "../config/own_paths.ts";
import type { GuardedRequest } from "../guard/subfolder.ts";
import { settingsOf } from "../sandbox/agent_state.ts";
import { isIgnoredFolder } from "../skills/skill.ts";
import type { Context } from "./context.ts";
import type { Rights } from "./plan/rights.ts";

const EVERY_STATE = [...new Set(PRESETS.flatMap((preset) => preset.state ?? []))];

/** Rights as the sandbox takes them. Whoever holds them, the skills and every agent's settings stay unchanged. */
export function sandboxRequestOf(
  rights: Rights & { checkout?: string },
  { config, secrets }: Context,
): Required<Pick<GuardedRequest, "denyPaths">> & GuardedRequest {
  const { cwd, writeRoots, statePaths, skills, env, inheritEnv, denyNames } = rights;
  const readRoots = [...rights.readRoots, ...skills.readPaths];
  const searched = denyNames.length
    ? [...new Set([...readRoots, ...writeRoots])].filter((root) => statSync(root).isDirectory())
    : [];
  return {
    own: ownPathsOf(config),
    backend: rights.sandbox,
    cwd,
    readRoots,
    writeRoots,
    statePaths,
    repository: rights.repository,
    original: rights.checkout,
    denyPaths: [...new Set([...rights.denyPaths, ...searched.flatMap((root) => find(root, denyNames)).map(realPath)])],
    protectedPaths: [...skills.roots, ...settingsOf(EVERY_STATE, { ...process.env, ...env })],
    env,
    inheritEnv,
    isSecret: secrets.isSecretFor(rights.keyVariables),
  };
}

function find(folder: string, names: string[]): string[] {
  try {
    return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
      if (names.includes(entry.name)) return [join(folder, entry.name)];
      return entry.isDirectory() && !isIgnoredFolder(entry.name) ? find(join(folder, entry.name), names) : [];
    });
  } catch (error) {
    if (hasCode(error, "EACCES", "ENOENT")) return [];
    throw error;
  }
}
