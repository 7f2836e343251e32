// Works out what a program needs to read in order to start, without opening up the folders around it.
import { closeSync, openSync, readSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { isInside } from "../base/paths.ts";
import { ancestorsOf, ifReachable, statOf, trace } from "./links.ts";
import { findCommand, type Program } from "./process.ts";
import { toolchainAt } from "./readable.ts";

export const SCRIPT = /\.([cm]?[jt]sx?|py|rb|pl|php|sh|jar)$/;
const MANIFESTS = ["package.json", "deno.json", "deno.jsonc", "pyproject.toml"];
export const PACKAGE_PARTS = [
  ...MANIFESTS,
  "deno.lock",
  "tsconfig.json",
  "node_modules",
  "lib",
  "src",
  "dist",
  "build",
];
/** Kept beside code, but no part of it. */
const PRIVATE_NAMES = [".env", ".env.local", ".npmrc", ".git"];

export interface Installation {
  /** The paths need not exist. */
  paths: string[];
  withheld: string[];
}

/** The command, its interpreter, and each script that its arguments name, with the code that they load. */
export function installationOf({ command, args }: Program, cwd: string, env: Record<string, string>): Installation {
  const executable = locateCommand(command, cwd, env);
  if (!executable) return { paths: [], withheld: [] };
  const scripts = args.filter((arg) => SCRIPT.test(arg) && !/[\0\n]/.test(arg)).map((arg) => resolve(cwd, arg));
  const interpreter = interpreterOf(executable, env);
  const paths = [executable, ...interpreter ? [interpreter] : [], ...scripts].flatMap((file) => {
    const { real, stats } = trace(file);
    if (!stats?.isFile()) return [];
    const prefixes = [file, real].map(dirname).filter((folder) => basename(folder) === "bin");
    const isScript = SCRIPT.test(real) || firstLine(real).startsWith("#!");
    const code = packagesAround(real) ?? (isScript ? codeAround(real, cwd) : []);
    return [file, ...prefixes.flatMap((folder) => toolchainAt(folder, env)), ...code];
  });
  const folders = scripts.concat(executable).map((file) => dirname(trace(file).real));
  return { paths, withheld: folders.flatMap((folder) => PRIVATE_NAMES.map((name) => join(folder, name))) };
}

/** The executable that a shell in `cwd` would run. */
export function locateCommand(command: string, cwd: string, env: Record<string, string>): string | undefined {
  return findCommand(command.includes("/") ? resolve(cwd, command) : command, env.PATH ?? "");
}

export function interpreterOf(executable: string, env: Record<string, string>): string | undefined {
  const name = firstLine(executable).match(/^#!\s*(?:\S*\/env\s+(?:-S\s+)?)?(\S+)/)?.[1];
  return name && findCommand(name, env.PATH ?? "");
}

export function firstLine(file: string): string {
  const descriptor = ifReachable(() => openSync(file, "r"));
  if (descriptor === undefined) return "";
  const bytes = new Uint8Array(256);
  const size = readSync(descriptor, bytes);
  closeSync(descriptor);
  return new TextDecoder().decode(bytes.subarray(0, size)).split("\n")[0]!;
}

export function packagesAround(file: string): string[] | undefined {
  return file.match(/^.*?\/node_modules(?=\/)/)?.slice(0, 1);
}

/** The nearest folder above `file` with a manifest. */
export function packageAround(file: string, isShared: (folder: string) => boolean): string | undefined {
  return ancestorsOf(file).find((folder) => !isShared(folder) && MANIFESTS.some((name) => statOf(join(folder, name))));
}

function codeAround(script: string, cwd: string): string[] {
  const home = trace(homedir()).real;
  const shared = [home, cwd, trace(tmpdir()).real, "/tmp"];
  const folders = ancestorsOf(script).filter((folder) => !shared.some((path) => isInside(path, folder)));
  const root = packageAround(script, (folder) => !folders.includes(folder));
  // A folder such as ~/Downloads holds much besides the script.
  const own = folders[0] === dirname(script) && (root || dirname(folders[0]) !== home) ? [folders[0]] : [];
  return [
    ...own,
    ...root ? PACKAGE_PARTS.map((part) => join(root, part)) : [],
    ...ancestorsOf(script).map((folder) => join(folder, "node_modules")),
  ];
}
