import { join } from "node:path";
import process from "node:process";

const BASICS = [
  ...["PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "COLORTERM", "NO_COLOR", "CI", "TZ"],
  ...["LANG", "LANGUAGE", "LC_*", "XDG_CONFIG_HOME"],
  ...["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"].flatMap((name) => [name, name.toLowerCase()]),
  ...["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"],
  ...["JAVA_HOME", "GOROOT", "VIRTUAL_ENV", "CONDA_PREFIX", "NVM_DIR", "PYENV_VERSION", "RUSTUP_TOOLCHAIN"],
  ...["RBENV_VERSION", "NODENV_VERSION", "GOENV_VERSION", "JENV_VERSION"],
];

/** Variables that name certificates or a toolchain's home. What they name is readable. */
export const PATH_VARIABLES = [
  ...["SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "DENO_CERT"],
  ...["GIT_SSL_CAINFO", "GIT_CONFIG_GLOBAL"],
];

/** These move a toolchain from its usual folder. */
const TOOLCHAIN_VARIABLES = ["CARGO_HOME", "RUSTUP_HOME", "PYENV_ROOT", "RBENV_ROOT", "VOLTA_HOME", "ASDF_DATA_DIR"];

/** Our own variables that pass the allow-list. In `names`, a final `*` matches any ending. */
export function inheritedVariables(names: string[] = []): Record<string, string> {
  const isAllowed = matchesAny([...BASICS, ...PATH_VARIABLES, ...TOOLCHAIN_VARIABLES, ...names]);
  return Object.fromEntries(Object.keys(process.env).filter(isAllowed).map((name) => [name, process.env[name]!]));
}

export function matchesAny(patterns: string[]): (name: string) => boolean {
  const beginnings = patterns.filter((pattern) => pattern.endsWith("*")).map((pattern) => pattern.slice(0, -1));
  return (name) => patterns.includes(name) || beginnings.some((beginning) => name.startsWith(beginning));
}

/** Agents call servers of their own, and ours, on loopback. A proxy could not reach those, and would see their tokens. */
export function withLoopbackUnproxied(env: Record<string, string>): Record<string, string> {
  if (!Object.keys(env).some((name) => /^(https?|all)_proxy$/i.test(name))) return env;
  const hosts = [env.no_proxy, env.NO_PROXY].flatMap((list) => list?.match(/[^\s,]+/g) ?? []);
  const list = hosts.includes("*") ? "*" : [...new Set([...hosts, "localhost", "127.0.0.1", "::1"])].join(",");
  return { ...env, NO_PROXY: list, no_proxy: list };
}

/** Points tools that we know nothing of at the private temporary folder, since their caches are out of reach. */
export function confinedVariables(temp: string): Record<string, string> {
  return {
    XDG_CACHE_HOME: join(temp, ".cache"),
    // No signing key or key agent is in reach, and git would refuse to commit.
    GIT_CONFIG_PARAMETERS: "'commit.gpgsign=false' 'tag.gpgsign=false'",
  };
}
