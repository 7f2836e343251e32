import process from "node:process";
import { IS_BUN } from "./host.ts";

/** The first argument that makes the binary act as the sandbox's launcher. */
export const LAUNCHER_ARGUMENT = "--internal-launcher";

/** Whether our files are on disk. A binary starts itself as the launcher, which only ours knows how to be. */
export const RUNS_FROM_SOURCE = !IS_BUN && !Deno.build.standalone && import.meta.dirname !== undefined;

export interface Launcher {
  argv: [string, ...string[]];
  env: Record<string, string>;
  /** The files that it runs from, with our full rights. No confined program may change them. */
  code: string[];
}

/** How to start the launcher. From source, it is the only process that gets FFI, and it gets nothing else. */
export function launcher(): Launcher {
  if (!RUNS_FROM_SOURCE) {
    // The running image cannot be written to or swapped, even where the binary lies in the project.
    const image = IS_BUN && process.platform === "linux" ? "/proc/self/exe" : process.execPath;
    return { argv: [image, LAUNCHER_ARGUMENT], env: {}, code: IS_BUN ? [] : [image] };
  }
  const [runtime, folder] = [import.meta.dirname!, `${import.meta.dirname!.replace(/runtime$/, "sandbox")}/launcher`];
  const flags = ["--quiet", "--no-prompt", "--no-config", "--no-lock", "--no-npm", "--no-remote", "--allow-ffi"];
  return {
    argv: [process.execPath, "run", ...flags, `${folder}/main.ts`, LAUNCHER_ARGUMENT],
    env: Object.fromEntries([
      ["DENO_NO_UPDATE_CHECK", "1"],
      ["DENO_NO_PACKAGE_JSON", "1"],
      ...["HOME", "XDG_CACHE_HOME", "DENO_DIR"].flatMap((name) => process.env[name] ? [[name, process.env[name]]] : []),
    ]),
    code: [process.execPath, runtime, folder, ...process.env.DENO_DIR ? [process.env.DENO_DIR] : []],
  };
}

/** A Deno binary has FFI baked in for its launcher. Every other command gives it up. */
export function dropLauncherRights(): void {
  if (!IS_BUN) Deno.permissions.revokeSync({ name: "ffi" });
}
