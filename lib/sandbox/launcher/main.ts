// The launcher: the steps of confinement that need FFI, each in a short process of its own.
import process from "node:process";
import { IS_BUN } from "../../runtime/self.ts";

const MODES: Record<string, (...args: string[]) => Promise<unknown>> = {
  version: async () => process.exit((await import("./landlock.ts")).landlockVersion()),
  supervise: async (launcher) => (await import("./supervise.ts")).supervise(JSON.parse(launcher)),
  confine: async () => (await import("./confine.ts")).confine(),
  async scope(...argv) {
    (await import("./landlock.ts")).scopeAbstractSockets();
    (await import("./kernel.ts")).execute(argv[0]!, argv, {}, 5);
  },
  move: async (staged, root, name, ...folders) => (await import("./files.ts")).move(staged, root, name, folders),
  link: async (target, path) => (await import("./files.ts")).link(target, path),
};

const [, mode = "", ...args] = IS_BUN ? process.argv.slice(2) : Deno.args;
try {
  await MODES[mode]!(...args);
  process.exit(0);
} catch (error) {
  const line = new TextEncoder().encode(`${(error as Error).message}\n`);
  (await import("../../runtime/libc.ts")).openLibc("write").call("write", 2, line, line.length);
  process.exit(126);
}
