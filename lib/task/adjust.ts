// Asks an agent's preset what this run needs, and what keeps the checkout's settings from taking effect.
import process from "node:process";
import { type Adjustment, combined, type Run } from "../agents/adjustment.ts";
import { presetNamed } from "../agents/presets.ts";
import { isInside } from "../base/paths.ts";
import { settingNamed } from "../sandbox/agent_state.ts";
import { isInsideAny, outermost, statOf, trace } from "../sandbox/links.ts";
import { lookAtCheckout, projectFolders } from "./checkout.ts";
import type { Plan } from "./plan/plan.ts";

export interface Adjusted extends Adjustment {
  directories: string[];
  /** The checkout's settings that take no effect. */
  skipped: string[];
}

export function adjustmentFor(plan: Plan): Adjusted {
  const { adapt, checkout: facts, state = [] } = presetNamed(plan.preset) ?? {};
  const { cwd, readRoots, writeRoots, denyPaths } = plan;
  const beside = (roots: string[], known: string[]): string[] =>
    outermost(roots).filter((root) => !isInsideAny(root, known) && statOf(root)?.isDirectory());
  const write = beside(writeRoots, [cwd]);
  const read = beside([...readRoots, ...plan.skills.readPaths], [cwd, ...write]);
  if (!adapt && !facts) return { directories: [...write, ...read], skipped: [] };
  const env = { ...process.env, ...plan.env };
  const steerable = [...projectFolders(plan), ...writeRoots, ...plan.statePaths]
    .filter((folder) => !isInside(env.HOME ?? "/", folder));
  const run: Run = {
    cwd,
    commandLine: [plan.command, ...plan.args].join(" "),
    env,
    options: plan.sessionOptions,
    isConfined: plan.sandbox !== "off",
    asks: plan.permissions !== "auto",
    // Auth profiles come as an MCP server.
    takesMcpServers: plan.authProfiles.length + plan.mcpServers.length > 0,
    hasWriteRoots: writeRoots.length > 0,
    extraRoots: { write, read },
    ownFile: (name) => settingNamed(state, name, env),
    isUsers(path) {
      const { real, links } = trace(path);
      return ![real, ...links.map((link) => link.path)].some((step) => isInsideAny(step, [...steerable, ...denyPaths]));
    },
  };
  const checkout = facts && !plan.trustsProject ? lookAtCheckout(plan, facts) : undefined;
  const adapted = adapt?.(run) ?? {};
  const trust = checkout ? facts!.distrust({ ...run, env: { ...env, ...adapted.env } }, checkout) : facts?.trust?.(run);
  return { directories: [...write, ...read], ...combined(adapted, trust), skipped: checkout?.found ?? [] };
}
