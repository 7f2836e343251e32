// What the launcher needs of `node:process`, whose import would double the time that Deno takes to start it.
const bunProcess = "Bun" in globalThis ? globalThis.process : undefined;

/** Bun has no permissions to keep FFI from our own process, and hands a relative path to the kernel as it is. */
export const IS_BUN = bunProcess !== undefined;
export const IS_ARM = bunProcess ? bunProcess.arch === "arm64" : Deno.build.arch === "aarch64";
export const IS_MAC = (bunProcess?.platform ?? Deno.build.os) === "darwin";
export const ARGS = bunProcess?.argv.slice(2) ?? Deno.args;

export function exit(code: number): never {
  return bunProcess ? bunProcess.exit(code) : Deno.exit(code);
}
