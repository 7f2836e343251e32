// The launcher: the steps of confinement that need FFI, each in a short process of its own.
import { ARGS, exit, LAUNCHER_ARGUMENT } from "../../runtime/host.ts";

const MODES: Record<string, (...args: string[]) => Promise<unknown>> = {
  version: async () => exit((await import("./landlock.ts")).landlockVersion()),
  supervise: async (launcher) => (await import("./supervise.ts")).supervise(JSON.parse(launcher)),
  confine: async () => (await import("./confine.ts")).confine(),
  bubblewrap: async () => (await import("./bubblewrap.ts")).becomeBubblewrap(),
  move: async (staged, root, name, ...folders) => (await import("./files.ts")).move(staged, root, name, folders),
  link: async (target, path) => (await import("./files.ts")).link(target, path),
};

const [mode = "", ...args] = ARGS.slice(ARGS.indexOf(LAUNCHER_ARGUMENT) + 1);
try {
  await MODES[mode]!(...args);
  exit(0);
} catch (error) {
  const line = new TextEncoder().encode(`${(error as Error).message}\n`);
  (await import("../../runtime/libc.ts")).openLibc("write").call("write", 2, line, line.length);
  exit(126);
}
