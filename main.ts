import process from "node:process";
import { runProgram } from "./lib/cli/program.ts";

// The exit is explicit because on Deno the ACP SDK keeps the event loop alive.
process.exit(await runProgram(process.argv.slice(2)));
