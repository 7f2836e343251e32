import { mkdtempSync, realpathSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Layout } from "../layout.ts";
import { outputOf, startProcess } from "../process.ts";
import { SYSTEM_FOLDERS } from "../readable.ts";
import { trace } from "../links.ts";
import { removeTree } from "../remove_tree.ts";
import type { Backend, Enforcer } from "./backend.ts";
import { seatbeltProfile } from "./seatbelt_profile.ts";

const SANDBOX_EXEC = "/usr/bin/sandbox-exec";

/** Works only if, under a profile made as any other is, one file can be read and its hidden neighbour cannot. */
export async function probeSeatbelt(): Promise<Backend> {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "mistermorph-")));
  try {
    const [shown, hidden] = [join(folder, "shown"), join(folder, "hidden")];
    for (const file of [shown, hidden]) writeFileSync(file, `<${file}>`);
    const readable = [folder, ...SYSTEM_FOLDERS.map((path) => trace(path).real)];
    const nothing = { roots: [], listable: [], writable: [], sockets: [], protected: [], sealed: [], links: [] };
    const { start } = enforce({ ...nothing, cwd: folder, readable, hidden: [hidden] });
    const { output } = await outputOf(
      await start({ command: "/bin/cat", args: [shown, hidden], cwd: folder, env: {} }),
    );
    if (!output.includes(`<${shown}>`)) {
      throw new Error(`it does not work here (${output}); it cannot run in another sandbox`);
    }
    if (output.includes(`<${hidden}>`)) throw new Error("it did not deny a read that it was told to");
    return { name: "seatbelt", code: [], protectsInsideRoots: true, enforce };
  } finally {
    removeTree(folder);
  }
}

function enforce(layout: Layout): Enforcer {
  const profile = seatbeltProfile(layout);
  return {
    // The system drops DYLD_ variables when it starts its own programs, so none acts before the profile does.
    start: ({ command, args, ...rest }) =>
      startProcess({ ...rest, command: SANDBOX_EXEC, args: ["-p", profile, command, ...args] }),
    allowsNesting: () => Promise.resolve(false),
  };
}
