// Gives a run its own caches and settings: at their usual paths where a backend can, else through the tools' variables.
import { mkdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, dirname, join } from "node:path";
import { quote } from "../../base/errors.ts";
import { isInside } from "../../base/paths.ts";
import { entriesOf, statOf, trace } from "../links.ts";
import { makeLink } from "../without_links.ts";
import { OPTION_LISTS, REWRITTEN, temporaryVariables } from "./facts.ts";
import type { FoundCache, FoundSettings, FoundTool, Toolchains } from "./find.ts";
import { isScript } from "./secrets.ts";
import { type Preparation, wrapperScript } from "./wrapper.ts";

export interface Means {
  cwd: string;
  /** The run's own folder, out of the programs' reach, and the private temporary one in it. */
  folder: string;
  temp: string;
  env: Record<string, string>;
  /** Whether the backend can put a file of ours at another path, and has a /tmp of its own. */
  hasMounts: boolean;
  /** Whether it lays an overlay on each cache that the project uses. */
  hasLayers: boolean;
}

export interface Equipment {
  env: Record<string, string>;
  /** They may be links. */
  readPaths: string[];
  /** Files of ours, by the path that they are to be seen at. */
  standIns: Map<string, string>;
  /** What could not be carried in, and the cure. */
  notices: string[];
}

/** The real folders to lay an overlay on, and the tools' homes around them, which are to be empty and writable. */
export function layersFor({ tools }: Toolchains): { caches: string[]; homes: string[] } {
  const used = tools.flatMap(({ caches }) => caches).filter(({ state }) => state === "used");
  const real = (...names: string[]): string => trace(join(...names)).real;
  return {
    caches: used.flatMap(({ path, parts, shown }) =>
      parts!.filter((part) => shown.includes(part)).map((part) => real(path, part))
    ),
    homes: used.filter(({ parts }) => !parts!.includes(".")).map(({ path }) => real(path)),
  };
}

/** Runs before any program does, so nothing in `temp` is yet another's. */
export function equip({ tools, homes, notices }: Toolchains, means: Means): Equipment {
  const equipment: Equipment = { env: { ...means.env }, readPaths: [], standIns: new Map(), notices: [...notices] };
  const temporary = Object.entries(means.hasMounts ? {} : temporaryVariables(means.temp))
    .filter(([name]) => !means.env[name] || OPTION_LISTS.includes(name));
  setVariables(equipment, Object.fromEntries(temporary));
  for (const tool of tools) {
    const preparation: Preparation = { seeds: [], variables: {} };
    for (const cache of tool.caches) provideCache(cache, preparation, equipment, means);
    for (const file of tool.settings) provideSettings(file, tool, homes, preparation, equipment, means);
    if (tool.record) {
      const [from, to] = [tool.caches[0]!.path, placeOf(tool.caches[0]!, means)];
      preparation.moved = { from, to };
      tool.record.variables.forEach((name, index) => preparation.variables[name] = placeOf(tool.caches[index]!, means));
    }
    if (preparation.seeds.length || Object.keys(preparation.variables).length) {
      wrap(tool, preparation, equipment, means);
    }
  }
  return equipment;
}

/** The private twin of a path of the user's. */
function privateOf(path: string, { temp }: Means): string {
  const home = homedir();
  return isInside(path, home) ? `${temp}/.home${path.slice(home.length)}` : `${temp}/.root${path}`;
}

function placeOf({ path, state, isReadOnly, shown }: FoundCache, means: Means): string {
  const stays = state === "given" || (state === "used" && means.hasLayers) || (isReadOnly && shown.length > 0);
  return stays ? path : privateOf(path, means);
}

function provideCache(cache: FoundCache, { seeds }: Preparation, equipment: Equipment, means: Means): void {
  const [place, { moves, path, shown }] = [placeOf(cache, means), cache];
  setVariables(
    equipment,
    Array.isArray(moves)
      ? Object.fromEntries(moves.map((name) => [name, place]))
      : moves(place, shown.length ? path : place),
  );
  if (place === path) {
    if (Array.isArray(moves) && moves.length === 0) linkInto(join(means.temp, ".cache"), path);
    return;
  }
  for (const [part, how] of Object.entries(cache.seeds ?? {}).filter(([part]) => shown.includes(part))) {
    const [from, to] = [join(path, part), join(place, part)];
    if (typeof how === "number") linkEntries(from, to, how);
    else seeds.push({ how, from, to });
  }
}

function linkInto(folder: string, path: string): void {
  mkdirSync(folder, { recursive: true });
  makeLink(path, join(folder, basename(path)));
}

function linkEntries(from: string, to: string, depth: number): void {
  for (const entry of entriesOf(from)) {
    const [name, isFolder] = [basename(entry), statOf(entry)?.isDirectory()];
    const isRewritten = REWRITTEN.some((pattern) => name === pattern || name.endsWith(pattern.replace("*", "")));
    if (depth > 1 && isFolder) linkEntries(entry, join(to, name), depth - 1);
    else if (!isRewritten) linkInto(to, entry);
  }
}

function provideSettings(
  file: FoundSettings,
  tool: FoundTool,
  homes: Toolchains["homes"],
  preparation: Preparation,
  equipment: Equipment,
  means: Means,
): void {
  const { path, text, variable, isWhole, isGiven } = file;
  const copy = privateOf(path, means);
  if (variable) return setVariables(equipment, { [variable]: isGiven ? path : write(copy, text) });
  const home = tool.caches.find((cache) => isInside(path, cache.path));
  if (!home && !tool.isUsed && tool.commands.length === 0) return;
  // The folder that it is looked for from: `.cargo/config.toml` is, as `.yarnrc` is.
  const isMet = file.isSearched && isInside(means.cwd, trace(dirname(home?.path ?? path)).real);
  const isMoved = !!home && placeOf(home, means) !== home.path;
  let isInPlace = isGiven;
  if (means.hasMounts && !isMoved && !isGiven && text) {
    const standIn = write(join(means.folder, `settings${equipment.standIns.size}`), text);
    equipment.standIns.set(join(trace(dirname(path)).real, basename(path)), standIn);
    isInPlace = true;
  } else if (!means.hasMounts && isWhole && (isMet || !isMoved)) {
    equipment.readPaths.push(path);
    isInPlace = true;
  }
  if (tool.isUsed && !isInPlace && !means.hasMounts && isMet) {
    const cure = "move the secret to a file or variable of its own, or install bubblewrap";
    equipment.notices.push(`${quote(path)} holds a secret, so ${tool.name} may not read it, and may fail: ${cure}`);
  } else if (tool.isUsed && !text && !isWhole && isScript(path)) {
    equipment.notices.push(`${quote(path)} is left out, since it may hold a secret: give it with --read-root`);
  }
  // A tool that found both would read the same settings twice.
  if (isMoved && !(isInPlace && isMet)) write(copy, text);
  const [name, usual] = Object.entries(homes).find(([, folder]) => isInside(path, folder)) ?? [];
  const isLookedForThere = (means.env[name!] ?? usual) === usual;
  if (!home && name && !((isInPlace || means.hasMounts) && isLookedForThere)) {
    for (const other of tool.settings) write(privateOf(other.path, means), other.text);
    preparation.variables[name] = privateOf(usual!, means);
  }
}

function wrap(tool: FoundTool, preparation: Preparation, equipment: Equipment, { folder }: Means): void {
  if (tool.commands.length === 0) return;
  const wrappers = join(folder, "wrappers");
  const own = join(wrappers, tool.name);
  for (const command of tool.commands) write(join(own, command), wrapperScript(tool, preparation), 0o700);
  equipment.readPaths.push(wrappers);
  equipment.env.PATH = own + delimiter + equipment.env.PATH;
}

function setVariables({ env }: Equipment, variables: Record<string, string>): void {
  for (const [name, value] of Object.entries(variables)) {
    // npm takes either case, and which of the two wins is not defined.
    if (name.toUpperCase() !== name) delete env[name.toUpperCase()];
    env[name] = OPTION_LISTS.includes(name) && env[name] ? `${value} ${env[name]}` : value;
  }
}

function write(path: string, text: string, mode = 0o600): string {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text, { mode });
  return path;
}
