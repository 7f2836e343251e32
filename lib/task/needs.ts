// What Deno must allow our own process, to put a plan in force. Nothing is installed or started.
import { basename, join } from "node:path";
import process from "node:process";
import { presetNamed } from "../agents/presets.ts";
import { EVERY_HOST, hostOf, type Needs } from "../runtime/permissions.ts";
import { stateNeeds } from "../sandbox/agent_state.ts";
import { sandboxNeeds } from "../guard/needs.ts";
import { agentRequestOf } from "./confine.ts";
import type { Context } from "./context.ts";
import type { Plan } from "./plan/plan.ts";
import { sessionsFolder } from "./saved_sessions.ts";

export function agentNeeds(plan: Plan, context: Context): Needs[] {
  const { config } = context;
  const request = agentRequestOf(plan, context, plan);
  const copy = join(config.file_state_dir, "worktrees/any");
  return [
    { read: plan.spelledPaths },
    sandboxNeeds(request),
    stateNeeds(presetNamed(plan.preset)?.state ?? [], { ...process.env, ...plan.env }),
    { write: basename(plan.command) === "npx" ? [join(config.file_cache_dir, "agents")] : [] },
    { write: plan.session ? [sessionsFolder(config)] : [] },
    // The agent's `url_fetch` also takes requests with no profile, for any public host.
    { net: plan.authProfiles.length ? [EVERY_HOST] : plan.remote ? [hostOf(plan.remote.url)] : [] },
    ...plan.checkout
      ? [
        { read: [plan.checkout], write: [config.file_state_dir] },
        sandboxNeeds({ ...request, cwd: copy, writeRoots: [copy] }),
      ]
      : [],
  ];
}
