// What our own process must be allowed, to open a sandbox.
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Needs } from "../runtime/permissions.ts";
import { inheritedVariables } from "../sandbox/environment.ts";
import { layOut } from "../sandbox/layout.ts";
import { searchedFolders } from "../sandbox/process.ts";
import { type GuardedRequest, widestViewOf } from "./subfolder.ts";
import { survey } from "./survey.ts";
import { recordsIn } from "./vouched.ts";

/** Looks at the folders as opening the sandbox would, and changes nothing. */
export function sandboxNeeds(request: GuardedRequest): Needs {
  const env = { ...inheritedVariables(request.inheritEnv), ...request.env };
  const found = survey(request, env, widestViewOf(request));
  const { readable, links, toolchains } = layOut(request, found, env);
  const searched = [...searchedFolders(), ...searchedFolders(env.PATH)];
  const consulted = toolchains?.consulted ?? [];
  const ours = ["journal", "undone"].map((name) => join(request.own.stateFolder, name));
  const records = request.repository ? [recordsIn(request.own.stateFolder)] : [];
  return {
    read: [
      request.cwd,
      ...found.consulted,
      ...readable,
      ...links.map(({ path }) => path),
      ...searched,
      ...consulted,
      ...records,
    ],
    write: [...found.changeable, ...ours, ...records, tmpdir()],
    run: true,
  };
}
