import { cString } from "../../runtime/libc.ts";
import { attempt, demand, execute, readAll } from "./kernel.ts";
import { restrict } from "./landlock.ts";
import { type Plan, PLAN_DESCRIPTOR } from "./plan.ts";
import { filterSystemCalls } from "./seccomp.ts";

/** Becomes the planned program, confined. Each step binds this thread alone, and `execve` ends the others. */
export function confine(): never {
  const [PR_SET_PDEATHSIG, SIGKILL] = [1, 9];
  demand("setsid");
  demand("prctl", PR_SET_PDEATHSIG, SIGKILL);
  const plan: Plan = JSON.parse(readAll(PLAN_DESCRIPTOR));
  restrict(plan.grants, plan.version);
  dropCapabilities(plan.overridesOwners);
  filterSystemCalls(plan.version);
  if (attempt("chdir", cString(plan.cwd)) < 0) throw new Error(`Cannot enter ${JSON.stringify(plan.cwd)}`);
  execute(plan.path, [plan.path, ...plan.args], plan.env, 2);
}

/** With `no_new_privs` set, not even root gets them back on `execve`. */
function dropCapabilities(overridesOwners: boolean): void {
  const CAP_DAC_OVERRIDE = 1 << 1;
  const [header, sets] = [Uint32Array.of(0x20080522, 0), new Uint32Array(6)];
  demand("capget", header, sets);
  const kept = overridesOwners ? sets[1]! & CAP_DAC_OVERRIDE : 0;
  demand("capset", header, Uint32Array.of(kept, kept, 0, 0, 0, 0));
}
