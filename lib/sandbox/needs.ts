// What our own process must be allowed, to open a sandbox.
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Needs } from "../runtime/permissions.ts";
import { inheritedVariables } from "./environment.ts";
import { layOut, survey } from "./layout.ts";
import { searchedFolders } from "./process.ts";
import type { SandboxRequest } from "./sandbox.ts";

/** Looks at the folders as opening the sandbox would, and changes nothing. */
export function sandboxNeeds(request: SandboxRequest): Needs {
  const env = { ...inheritedVariables(request.inheritEnv), ...request.env };
  const found = survey(request);
  const { readable, links } = layOut(request, found, env);
  const searched = [...searchedFolders(), ...searchedFolders(env.PATH)];
  const ours = ["journal", "undone"].map((name) => join(request.own.stateFolder, name));
  return {
    read: [request.cwd, ...found.consulted, ...readable, ...links.map(({ path }) => path), ...searched],
    write: [...found.changeable, ...ours, tmpdir()],
    run: true,
  };
}
