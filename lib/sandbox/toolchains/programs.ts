// What the programs on PATH and the project's own environment need, wherever their links and interpreters lead.
import { readlinkSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { isInside } from "../../base/paths.ts";
import { firstLine, interpreterOf, PACKAGE_PARTS, packageAround, packagesAround, SCRIPT } from "../installation.ts";
import { entriesOf, entriesWhere, ifReachable, isInsideAny, linksIn, readSmallFile, statOf, trace } from "../links.ts";
import { isPrefixBin, nativeFolders, SYSTEM_FOLDERS, toolchainAt } from "../readable.ts";
import { VIRTUAL_ENVIRONMENTS } from "./facts.ts";
import { entriesNamed, type Project } from "./project.ts";
import { cleanVariable } from "./secrets.ts";
import type { Trust } from "./trust.ts";

/** The system's packages fill these with hundreds of links, which stay in its folders. */
const PACKAGED = /^(\/usr)?\/s?bin$|^\/(nix|gnu|run|snap|System)\/|^\/(opt\/homebrew|home\/linuxbrew)\//;
const MAX_PROGRAMS = 500;
const MAX_INTERPRETERS = 3;

type Variables = Record<string, string>;

/** What is needed beyond `shown`. The paths may be links, or missing. */
export function programPaths(project: Project, env: Variables, trust: Trust, shown: string[]): string[] {
  const active = env.VIRTUAL_ENV && trust.follow(env.VIRTUAL_ENV) ? [join(env.VIRTUAL_ENV, "bin")] : [];
  const folders = [...new Set([...nativeFolders(env.PATH ?? ""), ...active])].filter(trust.follow);
  const toolchains = new Set([...active, ...homesOf(env).filter(trust.follow)]);
  const paths: string[] = [];
  const shownFolders = shown.filter(statOf);
  const interpreters = new Set<string>();
  const add = (program: string, depth = 0): void => {
    const found = trust.follow(program);
    if (!found?.stats?.isFile() || !(found.stats.mode & 0o111)) return;
    const { real, links } = found;
    const isSystems = isInsideAny(real, SYSTEM_FOLDERS);
    if (![real, ...links.map(({ path }) => path)].every((path) => isInsideAny(path, shownFolders))) paths.push(program);
    // An environment's Python is a link, and needs the environment as well as the installation.
    for (const folder of [...links.map(({ path }) => path), real].map(dirname)) {
      if (!isInsideAny(folder, shownFolders) && isPrefixBin(folder)) toolchains.add(folder);
    }
    if (isSystems) return;
    if (links.length && !isInsideAny(real, shownFolders)) paths.push(...codeOf(real, trust));
    const interpreter = depth < MAX_INTERPRETERS && interpreterOf(real, env);
    if (!interpreter || interpreters.has(interpreter)) return;
    interpreters.add(interpreter);
    add(interpreter, depth + 1);
  };
  for (const folder of folders) programsIn(folder).forEach((program) => add(program));
  // An activated environment may lie in the checkout and outside the roots.
  const activated = nativeFolders(env.PATH ?? "").filter((folder) => !folders.includes(folder)).map(dirname);
  const pythons = [...new Set([...entriesNamed(project, VIRTUAL_ENVIRONMENTS), ...activated])]
    .flatMap((folder) => pythonOf(folder, trust));
  return [
    ...paths,
    ...[...toolchains].flatMap((folder) => ownPartsOf(folder, env)),
    ...pythons.flatMap((python) => [python, ...installedPython(trace(python).real, env)]),
    ...linkedPackages(folders, project, trust),
  ];
}

/** What a link leads into may be a checkout, whose own links must not lead on. */
function ownPartsOf(bin: string, env: Variables): string[] {
  const prefix = dirname(bin);
  return toolchainAt(bin, env).filter((path) =>
    dirname(path) !== prefix || isInside(trace(path).real, trace(prefix).real)
  );
}

/** Toolchains that a variable names, which need not be on PATH. */
function homesOf({ JAVA_HOME, GOROOT, CONDA_PREFIX }: Variables): string[] {
  return [JAVA_HOME, GOROOT, CONDA_PREFIX].flatMap((home) => home?.startsWith("/") ? [join(home, "bin")] : []);
}

/** Those that may lead out of what is shown of the folder anyway. An installation's scripts use its own interpreter. */
function programsIn(folder: string): string[] {
  if (PACKAGED.test(folder)) return [];
  if (!isPrefixBin(folder) && basename(folder) !== "shims") return entriesOf(folder).slice(0, MAX_PROGRAMS);
  const byTarget = new Map(linksIn(folder).map((link) => [ifReachable(() => readlinkSync(link)) ?? "", link]));
  const first = basename(folder) === "shims" ? entriesOf(folder).slice(0, 1) : [];
  return [...first, ...[...byTarget].filter(([target]) => target.includes("/")).map(([, link]) => link)];
}

/** The code that a linked program loads. Its folder may be a project of the user's, or hold all their downloads. */
function codeOf(program: string, trust: Trust): string[] {
  const packages = packagesAround(program);
  if (packages) return packages;
  const root = packageAround(program, trust.isWide);
  if (root && /\.[cm]?[jt]s$|^[^.]+$/.test(basename(program)) && isNamedBy(root, program)) return packageCode(root);
  const folder = dirname(program);
  if (trust.isWide(folder)) return [];
  const isScript = (name: string): boolean => /\.(ba|z)?sh$/.test(name);
  const beside = entriesWhere(
    folder,
    (entry) => /\.(so[.\d]*|dylib)$/.test(entry.name) || isScript(entry.name) && entry.isFile(),
  ).filter((path) => path !== program);
  return [...beside.filter((path) => !isScript(path)), ...sourcedBy(program, beside.filter(isScript))];
}

/** Those of `scripts` that a shell script reads in, and that look free of secrets. */
function sourcedBy(program: string, scripts: string[]): string[] {
  if (scripts.length === 0 || !/^#!.*sh\b/.test(firstLine(program))) return [];
  const names = readSmallFile(program).match(/(?<=^|[\s;])(\.|source)[ \t].*/g)?.join(" ").split(/[\s/"';]+/);
  return scripts.filter((path) => {
    if (!names?.includes(basename(path))) return false;
    const text = readSmallFile(path);
    return cleanVariable(basename(path), text, () => false) === text;
  });
}

function isNamedBy(root: string, program: string): boolean {
  return readSmallFile(join(root, "package.json")).includes(program.slice(root.length + 1));
}

function packageCode(root: string): string[] {
  const scripts = entriesWhere(root, (entry) => entry.isFile() && SCRIPT.test(entry.name));
  // A link in the package may be its checkout's.
  return [...[...PACKAGE_PARTS, "bin"].map((part) => join(root, part)), ...scripts]
    .filter((path) => !statOf(path)?.isSymbolicLink());
}

/**
 * The checkout or an agent can aim an environment's link anywhere. So it is followed only to an installation of
 * Python, which they cannot make outside the roots. Gives the path by which the link leaves the project.
 */
function pythonOf(environment: string, trust: Trust): string[] {
  const { real, links, stats } = trace(join(environment, "bin/python"));
  const last = links.findLast(({ path }) => trust.isTheirs(path));
  if (!last || !stats?.isFile() || !/\/bin\/(python|pypy)[\d.]*t?$/.test(real)) return [];
  const python = last.target.startsWith("/") ? last.target : join(dirname(last.path), last.target);
  return trust.follow(python)?.real === real && standardLibraries(real).length ? [python] : [];
}

function standardLibraries(python: string): string[] {
  return entriesOf(join(python, "../../lib"))
    .filter((folder) => /\/(python|pypy)[\d.]+t?$/.test(folder) && statOf(join(folder, "os.py")));
}

function installedPython(python: string, env: Variables): string[] {
  return isPrefixBin(dirname(python)) ? ownPartsOf(dirname(python), env) : standardLibraries(python);
}

/** Packages that the user has linked globally, and the project by the same name. Its own link is never followed. */
function linkedPackages(folders: string[], project: Project, trust: Trust): string[] {
  const modules = entriesNamed(project, ["node_modules"]);
  if (modules.length === 0) return [];
  return folders.map((folder) => join(folder, "../lib/node_modules")).flatMap((global) => {
    const scopes = entriesWhere(global, ({ name }) => name.startsWith("@"));
    return [global, ...scopes].flatMap(linksIn).flatMap((link) => {
      const root = trust.follow(link)?.real;
      const isUsed = root && modules.some((folder) => trace(folder + link.slice(global.length)).real === root);
      return isUsed ? packageCode(root) : [];
    });
  });
}
