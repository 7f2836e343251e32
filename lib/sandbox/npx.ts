// What `npx` would do, but in our cache: a project's .npmrc and node_modules must not choose the agent, and the
// running agent must not be able to change what the next run starts.
import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import process from "node:process";
import { writeFileAtomically } from "../base/atomic_write.ts";
import { Failure, quote } from "../base/errors.ts";
import { acquireLock } from "../base/lock.ts";
import { resolveUserPath } from "../base/paths.ts";
import { inheritedVariables } from "./environment.ts";
import { statOf } from "./links.ts";
import { findCommand, outputOf, type Program, searchPathOutside, startProcess } from "./process.ts";
import { removeTree } from "./remove_tree.ts";

/** How long a tag or a range keeps meaning the version that it meant. */
const RESOLUTION_MS = 24 * 60 * 60 * 1000;
const IGNORED_FLAGS = /^(-y|--yes(=true)?|-q|--quiet|--silent|--prefer-offline|--prefer-online|--no-install|--)$/;
const FROM_REGISTRY = /^((?:@[\w.-]+\/)?\w[\w.-]*)(?:@([^:/]+))?$/;
const EXACT_VERSION = /^\d+\.\d+\.\d+([-+][\w.+-]+)?$/;

export interface NpxOptions {
  cacheFolder: string;
  /** No program is taken from these. */
  untrusted: string[];
  /** The profile's own variables, which may name a registry. */
  env: Record<string, string>;
  signal?: AbortSignal;
  onNotice?: (message: string) => void;
}

/** The program that `npx ARGS` means, installed if need be. Throws a `Failure` with the code `start_failed`. */
export async function resolveNpx(words: string[], options: NpxOptions): Promise<Program> {
  const { packages, bin, args } = parseNpx(words);
  const specs = await Promise.all(packages.map((spec) => pin(spec, options)));
  const folder = join(options.cacheFolder, "agents", folderName(specs));
  const done = join(folder, "installed.v1");
  if (!statOf(done)) {
    const onWait = (): void => options.onNotice?.(`Waiting for another run to install ${specs.join(", ")}`);
    using _lock = await acquireLock(`${folder}.lock`, { signal: options.signal, onWait });
    if (!statOf(done)) await install(specs, folder, options);
    writeFileSync(done, "");
  }
  return { command: join(folder, "node_modules/.bin", bin ?? defaultBin(folder)), args };
}

function parseNpx(words: string[]): { packages: string[]; bin?: string; args: string[] } {
  const [rest, packages] = [[...words], [] as string[]];
  while (rest[0]?.startsWith("-")) {
    const flag = rest.shift()!;
    if (flag === "-p" || flag === "--package") packages.push(...rest.splice(0, 1));
    else if (flag.startsWith("--package=")) packages.push(flag.slice("--package=".length));
    else if (!IGNORED_FLAGS.test(flag)) {
      throw failure(
        `npx ${flag}`,
        "only -y and --package are understood; set the rest in ~/.npmrc or the profile's env",
      );
    }
  }
  const [first, ...args] = rest;
  if (!first) throw failure("npx", "its arguments name no package");
  return packages.length ? { packages, bin: basename(first), args } : { packages: [first], args };
}

/** An exact version for a tag or range, so that an update never changes the files of an agent that is running. */
async function pin(spec: string, options: NpxOptions): Promise<string> {
  if (/^[.~/]/.test(spec)) return resolveUserPath(spec);
  const [, name, wanted = "latest"] = spec.match(FROM_REGISTRY) ?? [];
  if (!name || EXACT_VERSION.test(wanted)) return spec;
  const folder = join(options.cacheFolder, "agents");
  const note = join(folder, `${folderName([spec])}.version.v1`);
  const noted = statOf(note);
  if (!noted || Date.now() - noted.mtimeMs > RESOLUTION_MS) {
    mkdirSync(folder, { recursive: true });
    try {
      const output = await npm(
        ["view", "--json", "--fetch-retries=0", `${name}@${wanted}`, "version"],
        folder,
        spec,
        options,
      );
      const version = [...output.matchAll(/"(\d+\.\d+\.\d+[\w.+-]*)"/g)].at(-1)?.[1];
      if (!version) throw failure(spec, "the registry has no such version");
      writeFileAtomically(note, version);
    } catch (error) {
      if (!noted || options.signal?.aborted) throw error;
      options.onNotice?.(`Cannot look up ${spec}; using the version that is installed`);
    }
  }
  return `${name}@${readFileSync(note, "utf8")}`;
}

function folderName(specs: string[]): string {
  const changed = specs.map((spec) => spec.startsWith("/") ? statSync(spec, { throwIfNoEntry: false })?.mtimeMs : 0);
  const hash = createHash("sha256").update(JSON.stringify([specs, changed])).digest("hex");
  return `${basename(specs[0]!).replace(/[^\w.@-]/g, "_").slice(0, 60)}-${hash.slice(0, 12)}`;
}

async function install(specs: string[], folder: string, options: NpxOptions): Promise<void> {
  options.onNotice?.(`Installing ${specs.join(", ")}, once`);
  removeTree(folder);
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "package.json"), '{"private":true}');
  try {
    const flags = ["--no-audit", "--no-fund", "--save", "--install-links", "--bin-links"];
    await npm(["install", ...flags, "--", ...specs], folder, specs.join(", "), options);
  } catch (error) {
    removeTree(folder);
    throw error;
  }
}

async function npm(args: string[], folder: string, what: string, options: NpxOptions): Promise<string> {
  const PATH = searchPathOutside(options.untrusted);
  const command = findCommand("npm", PATH);
  if (!command) throw failure(what, "npm is not on PATH; install Node.js, or install the agent yourself");
  // Under `npm run`, the lower-case variables carry the project's .npmrc.
  const settings = [
    "NPM_CONFIG_*",
    "NPM_TOKEN",
    "NODE_AUTH_TOKEN",
    ...process.env.npm_execpath ? [] : ["npm_config_*"],
  ];
  const env = { ...inheritedVariables([...settings, "TMPDIR"]), ...options.env, PATH };
  const common = ["--prefix", folder, "--no-global", "--no-update-notifier", "--loglevel=error"];
  options.signal?.throwIfAborted();
  const child = await startProcess({ command, args: [...common, ...args], cwd: folder, env });
  const stop = (): void => child.kill("SIGKILL");
  options.signal?.addEventListener("abort", stop);
  const { exitCode, output } = await outputOf(child).finally(() => options.signal?.removeEventListener("abort", stop));
  options.signal?.throwIfAborted();
  if (exitCode !== 0) throw failure(what, `npm failed:\n${output.split("\n").slice(0, 8).join("\n")}`);
  return output;
}

/** As npx chooses: the only program, or the one named as the package is. */
function defaultBin(folder: string): string {
  const manifest = (path: string) => JSON.parse(readFileSync(join(path, "package.json"), "utf8"));
  const name = Object.keys(manifest(folder).dependencies)[0]!;
  const { bin = {} } = manifest(join(folder, "node_modules", name));
  if (typeof bin === "string" || basename(name) in bin) return basename(name);
  if (new Set(Object.values(bin)).size === 1) return basename(Object.keys(bin)[0]!);
  throw failure(name, "it has no single program; name one, as in `npx -y --package PACKAGE PROGRAM`");
}

function failure(what: string, why: string): Failure {
  return new Failure("start_failed", `Cannot install ${quote(what)}: ${why}`);
}
