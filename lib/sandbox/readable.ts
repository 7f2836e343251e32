// What every confined program may read beside its roots: the system, and the toolchains on PATH.
import { homedir } from "node:os";
import { basename, delimiter, dirname, isAbsolute, join } from "node:path";
import process from "node:process";
import { isInside } from "../base/paths.ts";
import { IS_MAC } from "../runtime/host.ts";
import { PATH_VARIABLES } from "./environment.ts";
import { entriesOf, isInsideAny, readSmallFile, statOf, trace } from "./links.ts";
import { searchedFolders } from "./process.ts";

export const SYSTEM_FOLDERS = IS_MAC
  ? ["/usr", "/bin", "/sbin", "/opt", "/etc", "/System", "/Library", "/Applications", "/nix/store"]
    .concat("/var/db/timezone", "/var/db/dyld", "/var/select", "/var/run/resolv.conf")
  : ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/snap", "/nix/store", "/gnu/store"]
    .concat("/run/current-system", "/home/linuxbrew/.linuxbrew", "/etc/resolv.conf", "/var/lib/ca-certificates");

/** The parts of an installation prefix, such as a virtual environment, that its `bin` needs. */
const PREFIX_PARTS = ["lib", "lib64", "libexec", "include", "share", "pyvenv.cfg"];
/** Parts that any project might have, so they count only beside the mark of a JDK, a Conda environment or Go. */
const MARKED_PARTS = {
  release: ["conf"],
  "conda-meta": ["ssl", "opt", "x86_64-conda-linux-gnu", "aarch64-conda-linux-gnu"],
  VERSION: ["pkg", "src", "go.env"],
};

/** Accounts that are all locked, or have no password. */
const NO_PASSWORDS = /^([^:\n]+:[!*x]*:.*\n)+$/;

/** Version managers, by a folder that a PATH entry lies in. Only the listed parts are read: others hold credentials. */
const MANAGERS: [folder: RegExp, parts: string[]][] = [
  [/^.*\/\.?nvm(?=\/)/, ["versions", "alias", "nvm.sh", "nvm-exec"]],
  [/^.*\/\.(py|rb|nod|go|j)env(?=\/)/, ["bin", "shims", "libexec", "versions", "plugins", "version", "pyenv.d"]],
  [/^.*\/\.?cargo(?=\/bin$)/, ["env"]],
  [/^.*\/\.volta(?=\/)/, ["tools", "layout.v3", "layout.v4"]],
  [/^.*\/\.asdf(?=\/)/, ["bin", "lib", "shims", "installs", "plugins", "../.tool-versions"]],
  [/^.*\/share\/(mise|fnm|pnpm)(?=\/|$)/, ["installs", "shims", "node-versions", "aliases", "global"]],
  [/^.*\/\.sdkman(?=\/)/, ["candidates"]],
  [/^.*\/\.bun(?=\/bin$)/, ["install/global"]],
  [/^.*\/\.local(?=\/bin$)/, ["lib", "pipx/venvs", "share/pipx/venvs", "share/uv/tools", "share/uv/python"]],
];

/**
 * Secrets in the system's folders that only their modes protect, which is nothing to root. An account file with no
 * password is left out: setting one replaces the file, which would lift its mount.
 */
export function systemSecrets(): string[] {
  if (process.getuid?.() !== 0) return [];
  const hostKeys = entriesOf("/etc/ssh").filter((path) => path.endsWith("_key"));
  const inEtc = (...names: string[]): string[] => names.map((name) => `/etc/${name}`);
  return [
    ...inEtc("shadow", "shadow-", "gshadow", "gshadow-").filter((file) => !NO_PASSWORDS.test(readSmallFile(file))),
    ...inEtc("ssl/private", "wireguard", "kubernetes", "krb5.keytab"),
    ...hostKeys,
  ];
}

/** Sockets of services that act with the user's rights or more. They stay hidden where a root takes them in. */
export function serviceSockets(): string[] {
  const { SSH_AUTH_SOCK, DOCKER_HOST, DBUS_SESSION_BUS_ADDRESS, XDG_RUNTIME_DIR, TMUX } = process.env;
  const named = [SSH_AUTH_SOCK, DOCKER_HOST, DBUS_SESSION_BUS_ADDRESS, TMUX]
    .flatMap((address) => address?.match(/^(?:unix:\/\/|unix:path=)?(\/[^,;]+)/)?.[1] ?? []);
  const runtime = ["docker.sock", "docker", "containerd", "podman", "dbus", "systemd/private"].map((name) =>
    `/run/${name}`
  );
  const session = ["bus", "docker.sock", "podman", "gnupg", "keyring", "systemd"]
    .map((name) => join(XDG_RUNTIME_DIR || `/run/user/${process.getuid?.()}`, name));
  return [...named, ...runtime, ...session, "/tmp/.X11-unix", join(homedir(), ".docker/run")];
}

/** The paths need not exist. */
export function commonReadPaths(env: Record<string, string>): string[] {
  return [
    ...SYSTEM_FOLDERS,
    ...searchedFolders(env.PATH ?? "").flatMap((folder) => toolchainAt(folder, env)),
    ...PATH_VARIABLES.flatMap((name) => env[name]?.split(delimiter).filter(isAbsolute) ?? []),
  ];
}

/** npm's own settings lie inside a Node installation, and may hold a registry's token. */
export function toolchainSecrets(env: Record<string, string>): string[] {
  const prefixes = searchedFolders(env.PATH ?? "").map(dirname)
    .flatMap((prefix) => /\/versions(\/node)?$/.test(dirname(prefix)) ? entriesOf(dirname(prefix)) : [prefix]);
  return [...new Set(prefixes)].map((prefix) => join(prefix, "etc/npmrc"))
    .filter((file) => /_auth|_password/.test(readSmallFile(file))).map((file) => trace(file).real);
}

/** PATH without the many folders of Windows that WSL adds, where each look is slow. */
export function nativeFolders(searchPath: string): string[] {
  return searchedFolders(searchPath).filter((folder) => !/^\/mnt\/[a-z]\//.test(folder));
}

/** What the programs in `folder` need to run. */
export function toolchainAt(folder: string, env: Record<string, string>): string[] {
  if (isInsideAny(folder, SYSTEM_FOLDERS)) return [folder];
  if (folder.endsWith("/node_modules/.bin")) return [dirname(folder)];
  const managed = MANAGERS.flatMap(([pattern, parts]) => {
    const home = folder.match(pattern)?.[0];
    return home ? parts.map((part) => join(home, part)) : [];
  });
  const prefix = dirname(folder);
  if (/^\.?cargo$/.test(basename(prefix))) managed.push(env.RUSTUP_HOME ?? join(homedir(), ".rustup"));
  if (!isPrefixBin(folder)) return [folder, ...managed];
  const marked = Object.entries(MARKED_PARTS).flatMap(([mark, parts]) => statOf(join(prefix, mark)) ? parts : []);
  return [folder, ...managed, ...[...PREFIX_PARTS, ...marked].map((part) => join(prefix, part))];
}

/** HOME and ~/.local have a `bin` too, but what lies beside it is the user's own. */
export function isPrefixBin(folder: string): boolean {
  const prefix = dirname(folder);
  return basename(folder) === "bin" && !isInside(homedir(), prefix) && basename(prefix) !== ".local";
}
