// Prints the path of the Bun that this package depends on.
import { statSync } from "node:fs";
import { createRequire } from "node:module";
import process from "node:process";

const find = createRequire(import.meta.resolve("bun/package.json")).resolve;
// Bun's install script moves it to bun.exe. Where that was not run, it is still in its platform's package.
const moved = find("./bin/bun.exe");
const platform = `${process.platform}-${process.arch.replace("arm64", "aarch64")}`;
process.stdout.write(statSync(moved).size > 1e6 ? moved : find(`@oven/bun-${platform}/bin/bun`));
