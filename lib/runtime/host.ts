// What the launcher needs of `node:process`, whose import would double the time that Deno takes to start it.
export const IS_DENO = "Deno" in globalThis;
export const IS_BUN = "Bun" in globalThis;

const nodeProcess = IS_DENO ? undefined : globalThis.process;

export const IS_ARM = nodeProcess ? nodeProcess.arch === "arm64" : Deno.build.arch === "aarch64";
export const IS_MAC = (nodeProcess?.platform ?? Deno.build.os) === "darwin";
/** May begin with the runtime and the script. */
export const ARGS = nodeProcess?.argv ?? Deno.args;

/** The first argument that makes the binary act as the sandbox's launcher. */
export const LAUNCHER_ARGUMENT = "--internal-launcher";

export function exit(code: number): never {
  return nodeProcess ? nodeProcess.exit(code) : Deno.exit(code);
}
