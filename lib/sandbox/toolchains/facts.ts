// All that we know of particular tools. The files beside this one are the mechanisms, and name none.
import { dirname } from "node:path";
import { IS_MAC } from "../../runtime/host.ts";

/** The first that can be filled in counts. It starts with `~`, a `$VARIABLE`, or a `%key` of the tool's settings. */
export type Places = string[];

/**
 * How a private cache gets what the user's has, where no overlay can show it. `link` and `copy` take each file, before
 * the first command that installs. A number links the entries at that depth, as the run starts.
 */
export type Seed = "link" | "copy" | number;

export interface Cache {
  at: Places;
  /**
   * The variables that move it, or a function that gives them from its new place and the user's. With none, it is
   * found by its name in XDG_CACHE_HOME.
   */
  moves: string[] | ((path: string, usual: string) => Record<string, string>);
  /** All of it that is ever shown, since the rest may hold credentials. `.` is the whole. */
  parts?: string[];
  seeds?: Record<string, Seed>;
  /** It notes each address that was asked, login and all. So it is not shown if one of the tool's holds a secret. */
  notesAddresses?: boolean;
  /** It holds programs that projects point to, so it stays where it is. */
  isReadOnly?: boolean;
}

export interface Settings {
  at: Places;
  /** The variable that names another file in its place. */
  variable?: string;
  /** The tool looks for it in each folder above the project too, and fails on one that it may not read. */
  isSearched?: boolean;
  /** The only entries to keep, of a file in which users keep secrets under any name. */
  only?: RegExp;
}

export interface Tool {
  /** The names of files in a project that uses it. Any other is shown none of its caches. */
  marks?: RegExp;
  /** A final `*` matches any ending. */
  variables?: string[];
  caches?: Cache[];
  settings?: Settings[];
  commands?: string[];
  /** The arguments with which those change packages. By default, any. */
  installs?: string[];
  /** Where a project notes the place of the first cache, and for each cache a variable that only this tool may see. */
  record?: { file: string; key: string; variables: string[] };
}

/** What a variable stands for when it is not set. */
export const DEFAULTS: Record<string, string> = {
  XDG_CACHE_HOME: "~/.cache",
  XDG_CONFIG_HOME: "~/.config",
  XDG_DATA_HOME: "~/.local/share",
  XDG_STATE_HOME: "~/.local/state",
  CARGO_HOME: "~/.cargo",
  GRADLE_USER_HOME: "~/.gradle",
};

const CACHE = IS_MAC ? "~/Library/Caches" : "$XDG_CACHE_HOME";
const CONFIG = IS_MAC ? "~/Library/Application Support" : "$XDG_CONFIG_HOME";
const PNPM_CONFIG = IS_MAC ? "~/Library/Preferences/pnpm" : "$XDG_CONFIG_HOME/pnpm";
const PNPM_DATA = IS_MAC ? "~/Library/pnpm" : "$XDG_DATA_HOME/pnpm";
const NPMRC = ["$npm_config_userconfig", "$NPM_CONFIG_USERCONFIG", "~/.npmrc"];
const INSTALLS = ["install", "i", "ci", "add", "remove", "rm", "uninstall", "update", "up", "dedupe", "prune", "link"];
const WHOLE = ["."];

const movedBy = (variable: string, ...usual: Places): Cache => ({ at: [`$${variable}`, ...usual], moves: [variable] });
const whole = (variable: string, ...usual: Places): Cache => ({ ...movedBy(variable, ...usual), parts: WHOLE });
const inFolder = (folder: Places, ...names: string[]): Settings[] =>
  names.map((name) => ({ at: folder.map((place) => `${place}/${name}`) }));

export const TOOLS: Record<string, Tool> = {
  npm: {
    marks: /^package(-lock)?\.json$/,
    variables: ["npm_config_*", "NPM_CONFIG_*"],
    caches: [{
      ...movedBy("npm_config_cache", "$NPM_CONFIG_CACHE", "%cache", "~/.npm"),
      parts: ["_cacache"],
      notesAddresses: true,
      seeds: { "_cacache/content-v2": "link", "_cacache/index-v5": "copy" },
    }],
    settings: [
      { at: NPMRC, variable: "npm_config_userconfig" },
      {
        at: ["$npm_config_globalconfig", "$NPM_CONFIG_GLOBALCONFIG", "%prefix/etc/npmrc", "$NODE_PREFIX/etc/npmrc"],
        variable: "npm_config_globalconfig",
      },
    ],
    commands: ["npm"],
    installs: INSTALLS,
  },
  pnpm: {
    marks: /^pnpm-(lock|workspace)\.yaml$/,
    variables: ["pnpm_config_*", "PNPM_CONFIG_*"],
    caches: [
      whole("pnpm_config_store_dir", "%storeDir", "%store-dir", "$PNPM_HOME/store", `${PNPM_DATA}/store`),
      whole("pnpm_config_cache_dir", "%cacheDir", "%cache-dir", `${CACHE}/pnpm`),
      movedBy("pnpm_config_state_dir", "$XDG_STATE_HOME/pnpm"),
    ],
    settings: [...inFolder([PNPM_CONFIG], "config.yaml", "rc", "auth.ini"), {
      at: NPMRC,
      variable: "npm_config_userconfig",
    }],
    commands: ["pnpm"],
    installs: INSTALLS,
    // Before version 11 it reads npm's variables, and npm warns of those that it does not know.
    record: {
      file: "node_modules/.modules.yaml",
      key: "storeDir",
      variables: ["npm_config_store_dir", "npm_config_cache_dir"],
    },
  },
  yarn: {
    marks: /^yarn\.lock$/,
    variables: ["YARN_*"],
    caches: [
      {
        ...movedBy("YARN_GLOBAL_FOLDER", "%globalFolder", "~/.yarn/berry"),
        parts: ["cache", "metadata"],
        seeds: { cache: "link" },
      },
      whole("YARN_CACHE_FOLDER"),
      { at: ["$XDG_CACHE_HOME/yarn"], moves: [], parts: WHOLE },
    ],
    settings: [["~/.yarnrc.yml"], ["~/.yarnrc"], ["~/.npmrc"]].map((at) => ({ at, isSearched: true })),
    commands: ["yarn"],
  },
  corepack: {
    marks: /^(pnpm-lock\.yaml|yarn\.lock)$/,
    variables: ["COREPACK_*"],
    caches: [{ ...movedBy("COREPACK_HOME", "$XDG_CACHE_HOME/node/corepack"), parts: WHOLE, seeds: { ".": 3 } }],
  },
  bun: {
    marks: /^bun\.lockb?$/,
    variables: ["BUN_CONFIG_*"],
    caches: [whole("BUN_INSTALL_CACHE_DIR", "$BUN_INSTALL/install/cache", "~/.bun/install/cache")],
    settings: [{ at: ["~/.bunfig.toml"] }, { at: ["~/.npmrc"] }],
    commands: ["bun"],
    installs: INSTALLS,
  },
  deno: {
    marks: /^deno\.(jsonc?|lock)$/,
    caches: [{ ...movedBy("DENO_DIR", `${CACHE}/deno`), parts: ["npm", "remote"] }],
  },
  pip: {
    marks: /^(requirements.*\.txt|pyproject\.toml|setup\.py)$/,
    variables: ["PIP_*"],
    caches: [whole("PIP_CACHE_DIR", "%cache-dir", `${CACHE}/pip`)],
    settings: [{
      at: ["$PIP_CONFIG_FILE", `${CONFIG}/pip/pip.conf`, "~/.config/pip/pip.conf", "~/.pip/pip.conf"],
      variable: "PIP_CONFIG_FILE",
    }],
  },
  uv: {
    marks: /^(uv\.lock|requirements.*\.txt|pyproject\.toml)$/,
    variables: ["UV_*"],
    caches: [
      whole("UV_CACHE_DIR", "%cache-dir", "$XDG_CACHE_HOME/uv"),
      movedBy("UV_TOOL_DIR", "$XDG_DATA_HOME/uv/tools"),
    ],
    // The variable would set the project's own settings aside, so it is only followed.
    settings: [{ at: ["$XDG_CONFIG_HOME/uv/uv.toml"] }, { at: ["$UV_CONFIG_FILE"], variable: "UV_CONFIG_FILE" }],
    commands: ["uv", "uvx"],
  },
  "uv python": { caches: [{ ...whole("UV_PYTHON_INSTALL_DIR", "$XDG_DATA_HOME/uv/python"), isReadOnly: true }] },
  poetry: {
    marks: /^poetry\.lock$/,
    variables: ["POETRY_*"],
    caches: [
      { ...whole("POETRY_CACHE_DIR", "%cache-dir", `${CACHE}/pypoetry`), seeds: { virtualenvs: 1 } },
      movedBy("POETRY_CONFIG_DIR", `${CONFIG}/pypoetry`),
    ],
    settings: inFolder(["$POETRY_CONFIG_DIR", `${CONFIG}/pypoetry`], "config.toml"),
  },
  go: {
    marks: /^go\.(mod|work)$/,
    variables: ["PROXY", "NOPROXY", "PRIVATE", "SUMDB", "NOSUMDB", "INSECURE", "FLAGS", "TOOLCHAIN", "VCS", "WORK"]
      .concat("OS", "ARCH", "EXPERIMENT").map((name) => `GO${name}`).concat("CGO_*"),
    caches: [
      {
        ...whole("GOMODCACHE", "%GOMODCACHE", "$GOPATH/pkg/mod", "%GOPATH/pkg/mod", "~/go/pkg/mod"),
        seeds: { "cache/download": "link" },
      },
      whole("GOCACHE", "%GOCACHE", `${CACHE}/go-build`),
      { ...movedBy("GOPATH", "%GOPATH", "~/go"), seeds: { bin: 1 } },
    ],
    settings: [{ at: ["$GOENV", `${CONFIG}/go/env`], variable: "GOENV" }],
    commands: ["go"],
  },
  cargo: {
    marks: /^Cargo\.toml$/,
    variables: ["CARGO_*", "RUSTFLAGS", "RUSTDOCFLAGS", "RUST_BACKTRACE"],
    caches: [
      {
        ...movedBy("CARGO_HOME"),
        parts: ["registry", "git"],
        seeds: { "registry/cache": "link", "registry/index": "copy", "git/db": "copy" },
      },
      movedBy("CARGO_TARGET_DIR", "%target-dir"),
      movedBy("CARGO_BUILD_BUILD_DIR", "%build-dir"),
    ],
    settings: inFolder(["$CARGO_HOME"], "config.toml", "config").map((file) => ({ ...file, isSearched: true })),
    commands: ["cargo"],
  },
  // All of it is logins, but a tool may fail on one that it finds and may not read.
  netrc: { settings: [{ at: ["$NETRC", "~/.netrc"], variable: "NETRC", only: /(?!)/ }] },
  java: { variables: ["JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "JAVA_OPTS"] },
  maven: {
    marks: /^pom\.xml$/,
    variables: ["MAVEN_OPTS", "MAVEN_ARGS"],
    caches: [{
      at: ["~/.m2"],
      moves: (path, usual) => ({
        MAVEN_USER_HOME: path,
        MAVEN_OPTS: `-Duser.home=${dirname(path)}${
          path === usual ? "" : ` -Dmaven.repo.local.tail=${usual}/repository`
        }`,
      }),
      parts: ["repository", "wrapper"],
      seeds: { wrapper: 3 },
    }],
    settings: inFolder(["~/.m2"], "settings.xml", "toolchains.xml").concat({ at: ["~/.mavenrc"] }),
    commands: ["mvn"],
  },
  gradle: {
    marks: /^(gradlew|(build|settings)\.gradle(\.kts)?)$/,
    variables: ["GRADLE_OPTS"],
    caches: [{
      at: ["$GRADLE_USER_HOME"],
      moves: (path, usual) => ({
        GRADLE_USER_HOME: path,
        ...path !== usual && { GRADLE_RO_DEP_CACHE: `${usual}/caches` },
      }),
      parts: ["caches/modules-2", "wrapper", "jdks"],
      seeds: { wrapper: 4, jdks: 1 },
    }],
    settings: [
      { at: ["$GRADLE_USER_HOME/gradle.properties"], only: /^(org\.gradle|kotlin|android|systemProp\.https?)\./ },
      ...inFolder(["$GRADLE_USER_HOME"], "init.gradle", "init.gradle.kts", "init.d"),
    ],
  },
  asdf: { variables: ["ASDF_*"], settings: [{ at: ["$ASDF_CONFIG_FILE", "~/.asdfrc"], variable: "ASDF_CONFIG_FILE" }] },
  mise: {
    variables: ["MISE_*"],
    caches: [
      { ...movedBy("MISE_DATA_DIR", "$XDG_DATA_HOME/mise"), parts: ["installs", "plugins"], isReadOnly: true },
      { ...movedBy("MISE_STATE_DIR", "$XDG_STATE_HOME/mise"), seeds: { "trusted-configs": 1 } },
      movedBy("MISE_CONFIG_DIR", "$XDG_CONFIG_HOME/mise"),
      movedBy("MISE_CACHE_DIR", `${CACHE}/mise`),
    ],
    settings: inFolder(["$MISE_CONFIG_DIR", "$XDG_CONFIG_HOME/mise"], "config.toml", "conf.d")
      .map((file) => ({ ...file, only: /^(tools|settings|alias|tool_alias|plugins)\b/ })),
  },
};

/** In a cache, files that a tool writes in place. They are never linked. */
export const REWRITTEN = ["*.lock", "*.lck", "list", "lastKnownGood.json"];

/** These choose a tool's version for all the folders below them. */
export const VERSION_FILES = [".tool-versions", "mise.toml", ".mise.toml", "rust-toolchain", "rust-toolchain.toml"]
  .concat(".nvmrc", ...["node", "python", "ruby", "java", "go"].map((tool) => `.${tool}-version`));

/** A project's folders whose files are hard links into a cache, if a file is there and has this in it. */
export const HARD_LINKED: [folder: string, file: string, mark?: RegExp][] = [
  ["node_modules", "node_modules/.modules.yaml"],
  ["node_modules", "node_modules/.deno"],
  ["node_modules", "bun.lock"],
  [".venv", ".venv/pyvenv.cfg", /^uv = /m],
];

/** In those, what holds no package, and has its folders renamed, which an overlay refuses. */
export const BUILD_CACHES = [".vite", ".cache"];

/** Where a project keeps its own Python. */
export const VIRTUAL_ENVIRONMENTS = [".venv", "venv", "env"];

/** For the programs that ignore TMPDIR, where /tmp is out of reach. */
export function temporaryVariables(temp: string): Record<string, string> {
  return {
    ...Object.fromEntries(["TMP", "TEMP", "TEMPDIR", "TMUX_TMPDIR", "XDG_RUNTIME_DIR"].map((name) => [name, temp])),
    TMPPREFIX: `${temp}/zsh`,
    JAVA_TOOL_OPTIONS: `"-Djava.io.tmpdir=${temp}"`,
  };
}

/** Lists of options, which ours are added to. */
export const OPTION_LISTS = ["JAVA_TOOL_OPTIONS", "MAVEN_OPTS"];
