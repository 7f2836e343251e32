// What our own process must be allowed, to run an agent.
import { basename, join } from "node:path";
import process from "node:process";
import { resolveUserPath } from "../base/paths.ts";
import { EVERY_HOST, hostOf, mergeNeeds, type Needs } from "../runtime/permissions.ts";
import { stateNeeds } from "../sandbox/agent_state.ts";
import { trace } from "../sandbox/links.ts";
import { sandboxNeeds } from "../guard/needs.ts";
import { sandboxRequestFor } from "./confine.ts";
import type { Plan } from "./plan.ts";
import { entryFor } from "./profile.ts";
import { sessionsFolder } from "./saved_sessions.ts";
import { checkoutOf } from "../git/layout.ts";

/** Installs and starts nothing. */
export function agentNeeds(plan: Plan, { worktree = false } = {}): Needs {
  const { config, profile, skills, grant, saved } = plan;
  const options = { extraReadPaths: skills.readPaths, protectedPaths: skills.roots };
  const request = sandboxRequestFor(profile, profile, config, options);
  const state = stateNeeds(profile.preset?.state ?? [], { ...process.env, ...profile.env });
  const copy = join(config.file_state_dir, "worktrees/any");
  return mergeNeeds(
    sandboxNeeds(request),
    state,
    { read: linksInProfile(plan) },
    basename(profile.command) === "npx" ? { write: [join(config.file_cache_dir, "agents")] } : {},
    saved ? { write: [sessionsFolder(config)] } : {},
    profile.remote ? { net: [hostOf(profile.remote.url)] } : {},
    // The agent's `url_fetch` also takes requests with no profile, for any public host.
    grant.length ? { net: [EVERY_HOST] } : {},
    ...worktree
      ? [
        { read: [checkoutOf(profile.cwd) ?? profile.cwd], write: [config.file_state_dir] },
        sandboxNeeds({ ...request, cwd: copy, writeRoots: [copy] }),
      ]
      : [],
  );
}

/** Deno checks a path as it is spelled, so the links on the way to the profile's folders are needed too. */
function linksInProfile({ config, profile }: Plan): string[] {
  const { cwd, read_roots = [], write_roots = [], state_paths, deny_paths } = entryFor(config, profile.name);
  const spelled = [...read_roots, ...write_roots, ...state_paths, ...deny_paths];
  return [resolveUserPath(cwd), ...spelled.map((path) => resolveUserPath(path, profile.cwd))]
    .flatMap((path) => trace(path).links.map((link) => link.path));
}
