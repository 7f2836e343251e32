import process from "node:process";
import { releaseJitLater } from "./lib/runtime/jit.ts";
import { dropLauncherRights, LAUNCHER_ARGUMENT } from "./lib/runtime/self.ts";

if (process.argv[2] === LAUNCHER_ARGUMENT) {
  await import("./lib/sandbox/launcher/main.ts");
} else {
  dropLauncherRights();
  releaseJitLater();
  const { runProgram } = await import("./lib/cli/program.ts");
  // The exit is explicit because on Deno the ACP SDK keeps the event loop alive.
  process.exit(await runProgram(process.argv.slice(2)));
}
