import { assembleSandbox } from "../sandbox/assemble.ts";
import type { Sandbox, SandboxRequest } from "../sandbox/sandbox.ts";
import { openJournal } from "./journal.ts";
import { survey } from "./survey.ts";

/** Throws a `Failure` with the code `sandbox_unavailable` if the policy cannot be enforced here. */
export function openSandbox(request: SandboxRequest): Promise<Sandbox> {
  return assembleSandbox(request, { survey, watch: openJournal });
}
