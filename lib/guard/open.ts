import { assembleSandbox } from "../sandbox/assemble.ts";
import { inheritedVariables } from "../sandbox/environment.ts";
import type { Sandbox, SandboxRequest } from "../sandbox/sandbox.ts";
import { openJournal } from "./journal.ts";
import type { GuardedRequest, View } from "./subfolder.ts";
import { type Survey, survey } from "./survey.ts";

/** Throws a `Failure` with the code `sandbox_unavailable` if the policy cannot be enforced here. */
export async function openSandbox(request: GuardedRequest, onNotice?: (message: string) => void): Promise<Sandbox> {
  const { view, notice } = request.repository && request.backend !== "off"
    ? await (await import("./subfolder.ts")).viewOf(request)
    : {};
  if (notice) onNotice?.(notice);
  const sandbox = await assembleSandbox<Survey>(view ? withGitSettings(request, view) : request, {
    survey: (request, env) => survey(request, env, view),
    watch: (found, run) => openJournal(found, run, onNotice),
  });
  for (const message of sandbox.notices) onNotice?.(message);
  return sandbox;
}

function withGitSettings(request: SandboxRequest, view: View): SandboxRequest {
  return {
    ...request,
    async furnish(runFolder) {
      const { gitSettingsFor } = await import("./subfolder.ts");
      const { folder, env } = gitSettingsFor(view, runFolder, {
        ...inheritedVariables(request.inheritEnv),
        ...request.env,
      });
      const other = await request.furnish?.(runFolder) ?? { privatePaths: [], readPaths: [], env: {}, close: () => [] };
      return { ...other, readPaths: [...other.readPaths, folder], env: { ...other.env, ...env } };
    },
  };
}
