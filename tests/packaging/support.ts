// The package as a user gets it: packed from a copy of the checkout, and unpacked in a project's node_modules.
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import process from "node:process";
import { findCommand } from "../../lib/sandbox/process.ts";
import { BUN, REPO } from "../support/cli.ts";

export const NODE = realpathSync(findCommand("node"));
export const MANIFEST = JSON.parse(readFileSync(join(REPO, "package.json"), "utf8"));

/** How each runtime runs a program. Deno's flags are those in the docs. */
export const HOSTS = {
  node: [NODE],
  bun: [BUN],
  deno: [Deno.execPath(), "run", "--no-prompt", "-RWENS", "--allow-run"],
};

let tarball;

/** Once for each test file, so all tests of the package are in one. */
function pack() {
  const folder = mkdtempSync(join(tmpdir(), "mm-pack-"));
  addEventListener("unload", () => rmSync(folder, { recursive: true }));
  for (const name of [".gitignore", "package.json", "main.ts", "lib", "docs", "packaging", "scripts"]) {
    cpSync(join(REPO, name), join(folder, name), { recursive: true });
  }
  symlinkSync(join(REPO, "node_modules"), join(folder, "node_modules"));
  const env = { PATH: process.env.PATH, HOME: folder };
  execFileSync("npm", ["pack", "--offline", "--silent"], { cwd: folder, env });
  return join(folder, `${MANIFEST.name}-${MANIFEST.version}.tgz`);
}

/** Gives the package's folder. With no network, the checkout's dependencies stand in for those that npm would fetch. */
export function install(world, project = world.project) {
  const installed = join(project, "node_modules/mistermorph");
  mkdirSync(installed, { recursive: true });
  execFileSync("tar", ["-xzf", tarball ??= pack(), "--strip-components=1", "-C", installed]);
  for (const name of Object.keys(MANIFEST.dependencies)) {
    const link = join(project, "node_modules", name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(realpathSync(join(REPO, "node_modules", name)), link);
  }
  world.write(join(project, "package.json"), JSON.stringify({ type: "module", dependencies: { mistermorph: "*" } }));
  cpSync(join(REPO, "tests/packaging/host.mjs"), join(project, "host.mjs"));
  return installed;
}
