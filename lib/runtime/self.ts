import { join } from "node:path";
import process from "node:process";
import { Failure } from "../base/errors.ts";
import { IS_BUN, IS_DENO, IS_MAC, LAUNCHER_ARGUMENT } from "./host.ts";

/** The launcher as one module's text. Only the packaged library has it: scripts/build_library.ts puts it in. */
declare const LAUNCHER_SOURCE: string | undefined;

export interface Launcher {
  argv: [string, ...string[]];
  env: Record<string, string>;
  /** The files that it runs from, with our full rights. No confined program may change them. */
  code: string[];
}

/** The running image cannot be written to or swapped, even where it lies in the project. Deno may not open it. */
export const OWN_IMAGE = "/proc/self/exe";

/** Neither a file nor a variable has a say in what these run. On Deno, FFI is all that the launcher gets. */
const FLAGS = {
  deno: ["run", "--quiet", "--no-prompt", "--no-config", "--no-lock", "--no-npm", "--no-remote", "--allow-ffi"],
  bun: ["--config=/dev/null", "--no-env-file", "--no-install"],
  // SIGUSR1 would open a debugger.
  node: ["--input-type=module", "--no-warnings", "--disable-sigusr1"],
};
const DENO_VARIABLES = { DENO_NO_UPDATE_CHECK: "1", DENO_NO_PACKAGE_JSON: "1" };

let isCommand = false;

/** Says that this process is our command, and not a program that uses the library. */
export function claimProcess(): void {
  isCommand = true;
  // A Deno binary has FFI baked in for its launcher.
  if (IS_DENO) Deno.permissions.revokeSync({ name: "ffi" });
}

/** Whether we may change what the whole process shares, such as its privileges and its working directory. */
export function ownsProcess(): boolean {
  return isCommand;
}

/** How to start the launcher, in the folder `/`. Throws where there is no way to. */
export function launcher(): Launcher {
  const image = IS_DENO || IS_MAC ? process.execPath : OWN_IMAGE;
  const start = (args: string[], env: Launcher["env"] = {}, code: string[] = []): Launcher => ({
    argv: [image, ...args, LAUNCHER_ARGUMENT],
    env,
    code: image === OWN_IMAGE ? code : [image, ...code],
  });
  const source = typeof LAUNCHER_SOURCE === "string" ? LAUNCHER_SOURCE : undefined;
  if (isCommand && isCompiled()) return start([]);
  // The variable makes a compiled program act as plain Bun.
  if (source && IS_BUN) return start([...FLAGS.bun, "--eval", source, "--"], { BUN_BE_BUN: "1" });
  if (isCompiled()) throw noLauncher("this program is compiled into one file; let it start the command, with --json");
  if (source && IS_DENO) {
    const module = `data:text/javascript,${encodeURIComponent(source)}`;
    return start([...FLAGS.deno, module], { ...DENO_VARIABLES, DENO_DIR: "/dev/null" });
  }
  if (source) return start([...FLAGS.node, "--eval", source, "--"]);
  if (!IS_DENO || !import.meta.url.match(/^file:.*\/runtime\/self\.ts$/)) {
    throw noLauncher("our sources run only from a checkout, under Deno; import the package that `npm pack` makes");
  }
  const folders = [import.meta.dirname!, join(import.meta.dirname!, "../sandbox/launcher")];
  const cache = ["HOME", "XDG_CACHE_HOME", "DENO_DIR"].filter((name) => process.env[name]);
  const env = Object.fromEntries(cache.map((name) => [name, process.env[name]!]));
  const code = env.DENO_DIR ? [...folders, env.DENO_DIR] : folders;
  return start([...FLAGS.deno, join(folders[1]!, "main.ts")], { ...DENO_VARIABLES, ...env }, code);
}

/** Whether starting our executable would run a program of its own, whatever the arguments. */
function isCompiled(): boolean {
  if (IS_DENO) return Deno.build.standalone;
  if (IS_BUN) return (globalThis as unknown as { Bun: { isStandaloneExecutable: boolean } }).Bun.isStandaloneExecutable;
  return "electron" in process.versions || process.getBuiltinModule("node:sea").isSea();
}

function noLauncher(why: string): Failure {
  return new Failure("sandbox_unavailable", `Cannot start the sandbox's launcher: ${why}`);
}
