// What an agent is told before its first task.
import type { Options } from "../acp/dialect.ts";
import { presetNamed } from "../agents/presets.ts";
import { quote, UsageError } from "../base/errors.ts";
import { whyRefused } from "../sandbox/policy.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { Adjusted } from "./adjust.ts";
import { instructionsOf, projectFolders, skillsOf } from "./checkout.ts";
import type { Plan } from "./plan/plan.ts";

export const CONFINED =
  "You are confined to a sandbox: if it refuses you something, report that, and do not work around it.";

export interface Briefing {
  /** For the first prompt. */
  preamble: string;
  /** For the session, where the agent has a place for lasting instructions. */
  meta?: Options;
}

/** Throws a `UsageError` if the agent could run no command. */
export async function brief(
  plan: Plan,
  sandbox: Sandbox,
  { overlooks = [], nests }: Adjusted,
  onNotice: (message: string) => void,
): Promise<Briefing> {
  const { backend, policy } = sandbox;
  const advice = nests && !await sandbox.allowsNesting() && nests.otherwise;
  if (advice) {
    const why = `Agent ${
      quote(plan.agent)
    } needs its own sandbox in this mode, which cannot start inside ${backend} here`;
    if (plan.permissions === "auto") {
      throw new UsageError(`${why}: install bubblewrap, or limit it with --read-only instead`);
    }
    onNotice(`${why}. So it must ask for every command, even one that only reads`);
  }
  const facts = presetNamed(plan.preset)?.checkout;
  // A profile that spells out its read roots gets nothing from above them.
  const isGiven = (folder: string): boolean =>
    Boolean(plan.repository) || backend === "off" || folder === plan.cwd || !whyRefused(policy, folder, "read");
  const folders = facts ? projectFolders(plan).filter(isGiven) : [];
  const project = paragraphs(
    facts && instructionsOf(folders, facts, policy, !overlooks.includes("instructions")),
    facts && overlooks.includes("skills") && await skillsOf(folders, facts, sandbox),
  );
  const meta = project ? facts?.instruct?.(project, plan.sessionOptions) : undefined;
  return { preamble: paragraphs(backend !== "off" && CONFINED, advice, !meta && project, plan.skills.catalogue), meta };
}

export function paragraphs(...texts: (string | false | undefined)[]): string {
  return texts.filter(Boolean).join("\n\n");
}
