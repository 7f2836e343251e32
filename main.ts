import process from "node:process";
import { LAUNCHER_ARGUMENT } from "./lib/runtime/host.ts";
import { claimProcess } from "./lib/runtime/self.ts";

if (process.argv[2] === LAUNCHER_ARGUMENT) {
  await import("./lib/sandbox/launcher/main.ts");
} else {
  claimProcess();
  const { runProgram } = await import("./lib/cli/program.ts");
  // A command that was interrupted or timed out does not wait for its stdin, or for a name lookup.
  process.exit(await runProgram(process.argv.slice(2)));
}
