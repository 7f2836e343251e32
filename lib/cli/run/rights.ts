import { type Rights, workspaceAt } from "../../loop/toolbox.ts";
import { forShell, quote, UsageError } from "../../base/errors.ts";
import { resolveUserPath } from "../../base/paths.ts";
import type { Config } from "../../config/schema.ts";
import type { ParentFlags } from "./commands.ts";

/** `mayLackWorkspace`: go on without one, rather than refuse, when we were started in the home folder or above. */
export function rightsOf(flags: ParentFlags, config: Config, { mayLackWorkspace = false } = {}): Rights {
  const chosen = flags.workspace === false ? undefined : flags.workspace || config.workspace_dir;
  const path = chosen || ".";
  const workspace = flags.workspace === false ? undefined : workspaceAt(path);
  if (!workspace && flags.workspace !== false && (chosen || !mayLackWorkspace)) {
    throw new UsageError(
      `Refusing the workspace ${quote(path)}: it takes in your whole home folder. Start in a project folder, ` +
        `pass --no-workspace, or if you mean it, spell it out: --workspace ${forShell(resolveUserPath(path))}`,
    );
  }
  return {
    workspace,
    movesAgents: Boolean(chosen),
    readOnly: flags.readOnly,
    sandbox: flags.sandbox,
    skills: flags.skill,
    skillsDirs: flags.skillsDir,
    skillsEnabled: flags.skillsEnabled,
    authProfiles: flags.authProfile,
  };
}
