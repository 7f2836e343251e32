import { existsSync, statSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { quote, UsageError } from "../../base/errors.ts";
import { realPath, resolveUserPath } from "../../base/paths.ts";
import { checkRemote, checkTransport, isSsh } from "./transport.ts";

/** Where skills come from, as the lock file records it. */
export interface Source {
  type: "builtin" | "local" | "url" | "git";
  /** A folder, a URL or `user@host:path`; empty for the built-in skills. */
  location: string;
  /** The folder inside a repository. */
  path?: string;
  ref?: string;
}

/** A source as the user wrote it, with the parts that only the repository can make sense of. */
export interface NamedSource extends Source {
  /** From a page's URL, where a ref may have slashes too. */
  refAndPath?: string;
  /** What `ref` is if the repository has no such ref. */
  refMayBe?: "skill" | "anchor";
  /** The one skill that is wanted. */
  skill?: string;
}

const FORGES = /^(?:www\.)?(github\.com|gitlab\.com|codeberg\.org|bitbucket\.org)(?=\/|$)/i;
const SHORTHAND = /^([A-Za-z0-9][\w-]*)\/([\w.-]+?)(?:\.git)?(?:\/([^@#]*))?([@#].+)?$/;
const SCP_LIKE = /^((?:[\w.-]+@)?(?:[\w.-]+|\[[\da-f:]+\]):[^@#]+?)\/?([@#].+)?$/i;
/** A page's path, as the repository and then the ref with what follows it. */
const PAGES: Record<string, RegExp> = {
  "github.com": /^(\/[^/]+\/[^/]+)\/(?:tree|blob|raw|blame|commits?|releases\/tag)\/(.+)$/,
  "codeberg.org": /^(\/[^/]+\/[^/]+)\/src\/(?:branch|tag|commit)\/(.+)$/,
  "bitbucket.org": /^(\/[^/]+\/[^/]+)\/src\/(.+)$/,
};
/** On any host, since many run their own. */
const GITLAB_PAGE = /^(\/.+?)\/-\/(?:tree|blob|blame|commits?|tags|releases(?!.*\/downloads\/))\/(.+)$/;
/** A mistyped version or commit must not pass for an anchor, and so install the newest commit. */
const NO_ANCHOR = /[./]|^v?\d+$|^[\da-f]{7,}$/i;

/** Reads the argument of `skills install`. */
export function parseSource(argument: string | undefined): NamedSource {
  if (argument === undefined) return { type: "builtin", location: "" };
  const text = argument.trim();
  if (/^[a-z][a-z+]*:\/\//i.test(text)) return urlSource(text);
  if (text && existsSync(resolveUserPath(text))) return localSource(resolveUserPath(text));
  const [, address, pin] = SCP_LIKE.exec(text) ?? [];
  if (address && isSsh(address)) return gitSource(address, pin);
  if (FORGES.test(text)) return urlSource(`https://${text}`);
  const [, owner, repository, path = "", suffix] = SHORTHAND.exec(text) ?? [];
  if (owner) return { ...gitSource(`https://github.com/${owner}/${repository}.git`, suffix), path: folderOf(path) };
  const forms = "a URL, user@host:path nor owner/repo[/path][@ref]";
  throw new UsageError(`Cannot install from ${quote(argument)}: no such folder, and it is neither ${forms}`);
}

function localSource(path: string): Source {
  // A downloaded SKILL.md lies among unrelated files, so it cannot stand for its folder.
  if (!statSync(path).isDirectory()) {
    throw new UsageError(`Cannot install from ${quote(path)}: it is a file; give the skill's own folder`);
  }
  const location = realPath(path);
  const isBare = existsSync(`${location}/HEAD`) && existsSync(`${location}/objects`);
  return isBare ? { type: "git", location: pathToFileURL(location).href } : { type: "local", location };
}

/** `suffix` is empty, `#ref`, `@ref`, `@skill` or `@skill#ref`. */
function gitSource(location: string, suffix = ""): NamedSource {
  checkRemote(location);
  const [, word, ref] = /^(?:@([^#]*))?(?:#(.*))?$/s.exec(suffix)!;
  if (word && !ref) return { type: "git", location, ref: word, refMayBe: "skill" };
  return { type: "git", location, ref: ref || undefined, skill: word || undefined };
}

function urlSource(text: string): NamedSource {
  const url = URL.parse(text.replace(/^git\+/i, ""));
  if (!url) throw new UsageError(`Cannot install from ${quote(text)}: it is not a valid URL`);
  const isWeb = url.protocol !== "file:" && url.protocol !== "ssh:";
  if (isWeb) checkTransport(url);
  const fragment = decodePath(url.hash);
  url.hash = "";
  const forge = isWeb ? FORGES.exec(url.host)?.[1] : undefined;
  const [, project, page] = isWeb && (PAGES[forge ?? ""] ?? GITLAB_PAGE).exec(url.pathname) || [];
  if (page) return { ...gitSource(repositoryAt(url, project!, forge)), refAndPath: folderOf(decodePath(page)) };

  const isGit = !isWeb || /^git\+/i.test(text) || /\.git\/?(@.+)?$/.test(url.pathname);
  if (!isGit && (!forge || /\.md$/i.test(url.pathname))) return { type: "url", location: url.href };
  const [, path = url.pathname, pin = ""] = /^(.*[^/])(@.+)$/.exec(url.pathname) ?? [];
  url.pathname = path.replace(/\/$/, "");
  const source = gitSource(forge ? repositoryAt(url, url.pathname, forge) : url.href, decodePath(pin) + fragment);
  const mayBeAnchor = !isGit && !pin && source.ref && !NO_ANCHOR.test(source.ref);
  return mayBeAnchor ? { ...source, refMayBe: "anchor" } : source;
}

/** GitLab redirects a URL without the suffix, and git is not allowed to follow. */
function repositoryAt({ origin }: URL, path: string, forge?: string): string {
  const suffixed = forge === "codeberg.org" || forge === "bitbucket.org" ? path : path.replace(/(\.git)?$/, ".git");
  return (forge ? `https://${forge}` : origin) + suffixed;
}

function folderOf(path: string): string {
  return path.replace(/(^|\/)(skill|readme)\.md$/i, "").replace(/\/$/, "");
}

/** A lone `%` is taken as written. */
export function decodePath(path: string): string {
  try {
    return decodeURIComponent(path);
  } catch {
    return path;
  }
}

/** Another ref or folder of a repository is the same source, since skills move. */
export function isSameSource(a: Source, b: Source): boolean {
  return a.type === b.type && a.location === b.location;
}

export function formatSource({ type, location, path, ref }: Source): string {
  return type === "builtin" ? "the built-in skills" : `${location}${ref ? `@${ref}` : ""}${path ? ` (${path})` : ""}`;
}
