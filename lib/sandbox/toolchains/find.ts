// Finds the user's caches and settings for each tool. It changes nothing.
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import process from "node:process";
import { quote } from "../../base/errors.ts";
import { isInside } from "../../base/paths.ts";
import { matchesAny } from "../environment.ts";
import { ancestorsOf, entriesOf, isInsideAny, readSmallFile, statOf, trace } from "../links.ts";
import { type Policy, rootsFor } from "../policy.ts";
import { nativeFolders } from "../readable.ts";
import { alteredAddresses, hasSecretAddress } from "./addresses.ts";
import { certificatesIn } from "./certificates.ts";
import { type Cache, DEFAULTS, type Places, type Settings, type Tool, TOOLS, VERSION_FILES } from "./facts.ts";
import type { Project } from "./project.ts";
import { cleanVariable, withoutSecrets } from "./secrets.ts";
import type { Trust } from "./trust.ts";

export interface FoundCache extends Cache {
  /** As the user's tool names it. */
  path: string;
  /** `given` lies in a write root. `used` is one that the project uses, and that nothing keeps from an overlay. */
  state: "given" | "used" | "other";
  /** The parts and seeds that exist and may be read. */
  shown: string[];
}

export interface FoundSettings extends Settings {
  path: string;
  /** Without its secrets, unless it lies in a root. */
  text: string;
  isWhole: boolean;
  /** Whether a login or token was taken out of an address. */
  hadSecretAddress: boolean;
  isGiven: boolean;
}

export interface FoundTool extends Tool {
  name: string;
  caches: FoundCache[];
  settings: FoundSettings[];
  /** Those on PATH. */
  commands: string[];
  isUsed: boolean;
}

export interface Toolchains {
  tools: FoundTool[];
  /** The tools' variables, without their secrets. */
  variables: Record<string, string>;
  /** For programs to read. They may be links. */
  paths: string[];
  /** What we read ourselves, and the links on the way. */
  consulted: string[];
  /** The user's own values of HOME and XDG_CONFIG_HOME. */
  homes: Record<string, string>;
  /** What was withheld or altered, and the cure. */
  notices: string[];
}

export interface Search {
  policy: Policy;
  changeable: string[];
  trust: Trust;
  project: Project;
  /** The programs' PATH. */
  searchPath: string;
  /** Variables that the user set for the run. */
  given?: Record<string, string>;
  isSecret?: (name: string, value: string) => boolean;
}

type Variables = Record<string, string | undefined>;

/** The tools' own variables, without their secrets. */
export function toolVariables(isSecret?: Search["isSecret"]): Record<string, string> {
  const patterns = Object.values(TOOLS).flatMap(({ variables = [] }) => variables);
  return Object.fromEntries(
    usersVariableNames().filter(matchesAny(patterns)).flatMap((name) => {
      const value = cleanVariable(name, process.env[name]!, (text) => !!isSecret?.(name, text));
      return value === undefined ? [] : [[name, value]];
    }),
  );
}

/** Under `npm run`, the lower-case variables carry the checkout's own settings, and are not the user's word. */
function usersVariableNames(): string[] {
  const names = Object.keys(process.env);
  return process.env.npm_execpath ? names.filter((name) => !/^p?npm_config_/.test(name)) : names;
}

export function findToolchains(search: Search): Toolchains {
  const folders = nativeFolders(search.searchPath);
  const locate = (command: string): string | undefined => folders.map((bin) => `${bin}/${command}`).find(statOf);
  const node = locate("node");
  const env: Variables = {
    NODE_PREFIX: node && dirname(dirname(trace(node).real)),
    ...Object.fromEntries(usersVariableNames().map((name) => [name, process.env[name]])),
    ...search.given,
    HOME: homedir(),
  };
  const names = [...new Set([...search.project.values()].flat())];
  const notices: string[] = [];
  const tools = Object.entries(TOOLS).map(([name, tool]): FoundTool => {
    const commands = tool.commands?.filter(locate) ?? [];
    const settings: FoundSettings[] = [];
    // A file that the checkout or an agent can write must not choose what is shown.
    const trusted: FoundSettings[] = [];
    const fill = (places: Places): string[] => places.flatMap((place) => expand(place, env, trusted) ?? []);
    for (const file of tool.settings ?? []) {
      const path = fill(file.at).find(statOf);
      const found = path ? readSettings(file, path, search) : [];
      settings.push(...found);
      trusted.push(...found.filter(({ path }) => search.trust.follow(path)));
    }
    const isUsed = !tool.marks || names.some((file) => tool.marks!.test(file));
    const caches = (tool.caches ?? []).flatMap((cache) =>
      fill(cache.at).slice(0, 1).map((path) => {
        const found = findCache(cache, path, isUsed, search);
        if (!cache.notesAddresses || found.shown.length === 0 || !lostLogin(tool, settings, search)) return found;
        const why = "a registry's address holds a login or token, which the cache notes";
        notices.push(`${quote(path)} is left out, since ${why}: move it to an entry of its own, and empty the cache`);
        return findCache(cache, path, false, search);
      })
    );
    return { ...tool, name, caches, settings, commands, isUsed };
  });
  const variables = toolVariables(search.isSecret);
  const texts = tools.flatMap(({ settings }) => settings).filter(({ path }) => search.trust.follow(path));
  return {
    tools,
    variables,
    paths: [
      ...tools.flatMap(({ caches }) => caches).flatMap(({ path, shown }) => shown.map((part) => join(path, part))),
      ...[...texts.map(({ text }) => text), ...Object.values(variables)].flatMap(certificatesIn)
        .filter((path) => !texts.some((file) => file.path === path)),
      ...versionFiles(search),
    ],
    consulted: texts.map(({ path }) => trace(path)).flatMap((
      { real, links },
    ) => [real, ...links.map(({ path }) => path)]),
    homes: { XDG_CONFIG_HOME: expand("$XDG_CONFIG_HOME", env, [])!, HOME: homedir() },
    notices: [...notices, ...alterations(texts, variables)],
  };
}

function lostLogin({ variables = [] }: Tool, settings: FoundSettings[], { isSecret }: Search): boolean {
  const lines = Object.keys(process.env).filter(matchesAny(variables)).map((name) => `${name}=${process.env[name]}`);
  return settings.some(({ hadSecretAddress }) => hadSecretAddress) ||
    hasSecretAddress(lines.join("\n"), (text) => !!isSecret?.("", text));
}

function alterations(settings: FoundSettings[], variables: Record<string, string>): string[] {
  const files = new Map(settings.filter(({ isWhole }) => !isWhole).map(({ path, text }) => [path, text]));
  const changed = Object.entries(variables).filter(([name, value]) => value !== process.env[name]);
  const tell = (cure: string) => ([place, text]: [string, string]): string[] =>
    alteredAddresses(text).slice(0, 1).map((address) =>
      `A path in ${quote(place)} may hold a token, so the agent gets ${
        quote(address)
      }: if it needs the real one, ${cure}`
    );
  return [
    ...[...files].flatMap(tell("give the file with --read-root")),
    ...changed.flatMap(tell("set the variable in its profile's env")),
  ];
}

function expand(place: string, env: Variables, settings: FoundSettings[]): string | undefined {
  const [name = ""] = place.slice(1).split("/", 1);
  const value = place[0] === "~" ? "~" : place[0] === "$" ? env[name] || DEFAULTS[name] : valueOf(name, settings);
  // Of a list, as GOPATH can be, the first is written to.
  const path = value?.replace(/:.*/, "").replace(/^(~|\$\{?HOME\}?)(?=\/|$)/, () => env.HOME!);
  return path?.startsWith("/") ? resolve(path + place.slice(1 + name.length)) : undefined;
}

function valueOf(key: string, settings: FoundSettings[]): string | undefined {
  const text = settings.map(({ text }) => text).join("\n");
  return text.includes(key) ? text.match(`(?:^|\\n)[ \\t]*${key} *[=:] *["']?([^"'\\r\\n]*[^"'\\s])`)?.[1] : undefined;
}

function readSettings(file: Settings, path: string, search: Search): FoundSettings[] {
  const { policy, trust, isSecret } = search;
  const found = trace(path);
  const isGiven = isInsideAny(found.real, rootsFor(policy, "read"));
  if (isInsideAny(found.real, [...policy.denyPaths, policy.stateFolder!])) return [];
  if (!isGiven && !trust.follow(path)) return [];
  if (found.stats?.isDirectory()) {
    return entriesOf(path).filter((entry) => trace(entry).stats?.isFile())
      .flatMap((entry) => readSettings(file, entry, search));
  }
  const whole = readSmallFile(path).replace(/^\uFEFF/, "");
  const isKnown = (text: string): boolean => !!isSecret?.("", text);
  const text = isGiven ? whole : withoutSecrets(basename(path), whole, isKnown, file.only);
  const isWhole = text === whole;
  return [{ ...file, path, text, isWhole, isGiven, hadSecretAddress: !isWhole && hasSecretAddress(whole, isKnown) }];
}

function findCache(cache: Cache, path: string, isUsed: boolean, { policy, changeable, trust }: Search): FoundCache {
  const isGiven = isInsideAny(statOf(path) ? trace(path).real : path, changeable);
  // Each folder that is shown makes every program start later.
  if (isGiven || !isUsed) return { ...cache, path, state: isGiven ? "given" : "other", shown: [] };
  const present = (parts: string[] = []): string[] =>
    parts.filter((part) => statOf(join(path, part)) && trust.follow(join(path, part))?.stats?.isDirectory());
  const parts = present(cache.parts);
  const special = [...policy.denyPaths, ...changeable, policy.stateFolder!, policy.cacheFolder!];
  const isClear = (real: string): boolean => !special.some((other) => isInside(other, real) || isInside(real, other));
  const canLayer = parts.length > 0 && !cache.isReadOnly && isClear(trace(path).real) &&
    parts.map((part) => trace(join(path, part))).every(({ real, stats }) =>
      isClear(real) && stats?.uid === process.getuid?.()
    );
  const shown = [...new Set([...parts, ...present(Object.keys(cache.seeds ?? {}))])];
  return { ...cache, path, state: canLayer ? "used" : "other", shown };
}

/** Those above the project. Without them a version manager would run another version, and say nothing. */
function versionFiles({ policy, trust, isSecret }: Search): string[] {
  return [...new Set([...ancestorsOf(policy.cwd), homedir()])]
    .flatMap((folder) => VERSION_FILES.map((name) => `${folder === "/" ? "" : folder}/${name}`))
    .filter((path) => {
      if (!(statOf(path)?.isSymbolicLink() ? trust.follow(path)?.stats : statOf(path))?.isFile()) return false;
      const text = readSmallFile(path);
      return !/^\s*\[?(env|vars)\b/m.test(text) &&
        withoutSecrets(path, text, (text) => !!isSecret?.("", text)) === text;
    });
}
