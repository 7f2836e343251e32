import { existsSync, realpathSync, statSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { Failure, quote, UsageError } from "../../base/errors.ts";
import { resolveUserPath } from "../../base/paths.ts";

/** Where skills come from, as the lock file records it. */
export interface Source {
  type: "builtin" | "local" | "url" | "git";
  /** A folder or a URL; empty for the built-in skills. */
  location: string;
  /** The folder inside a repository. */
  path?: string;
  ref?: string;
  /** From a page's URL, where only the repository knows which slash ends the ref. */
  refAndPath?: string;
}

const FORGES = ["github.com", "gitlab.com", "codeberg.org", "bitbucket.org"];
const SHORTHAND = /^([A-Za-z0-9][\w-]*)\/([\w.-]+?)(?:\.git)?(?:\/([^@]*))?(?:@(.+))?$/;
const GITHUB_PAGE = /^\/([^/]+)\/([^/]+?)(?:\.git)?(?:\/(?:tree|blob|raw)\/(.+?))?\/?$/;

/** Reads the argument of `skills install`. */
export function parseSource(argument: string | undefined): Source {
  if (argument === undefined) return { type: "builtin", location: "" };
  const text = argument.trim();
  if (/^[a-z][a-z+]*:\/\//i.test(text)) return urlSource(text);
  if (text && existsSync(resolveUserPath(text))) return localSource(resolveUserPath(text));
  if (/^[\w.-]+@[\w.-]+:/.test(text)) throw notHttps(text);
  if (FORGES.some((host) => text.startsWith(`${host}/`))) return urlSource(`https://${text}`);
  const [, owner, repository, path = "", ref] = SHORTHAND.exec(text) ?? [];
  if (owner) return { type: "git", location: github(owner, repository!), path: folderOf(path), ref };
  throw new UsageError(
    `Cannot install from ${quote(argument)}: no such folder, and it is neither a URL nor owner/repo[/path][@ref]`,
  );
}

function localSource(path: string): Source {
  // A downloaded SKILL.md lies among unrelated files, so it cannot stand for its folder.
  if (!statSync(path).isDirectory()) {
    throw new UsageError(`Cannot install from ${quote(path)}: it is a file; give the skill's own folder`);
  }
  const location = realpathSync.native(path);
  const isBare = existsSync(`${location}/HEAD`) && existsSync(`${location}/objects`);
  return isBare ? { type: "git", location: pathToFileURL(location).href } : { type: "local", location };
}

function urlSource(text: string): Source {
  const url = URL.parse(text.replace(/^git\+/i, ""));
  if (!url) throw new UsageError(`Cannot install from ${quote(text)}: it is not a valid URL`);
  if (url.protocol !== "file:") checkTransport(url);
  const fragment = decodePath(url.hash.slice(1));
  url.hash = "";
  const isDocument = /\.md$/i.test(url.pathname);
  const isGit = /^git\+/i.test(text) || url.protocol === "file:" || /\.git\/?(@.+)?$/.test(url.pathname);
  const host = url.hostname.replace(/^www\./, "");
  const [, repository = url.pathname, pinned] = isDocument ? [] : /^(.*[^/])@(.+)$/.exec(url.pathname) ?? [];
  const ref = pinned ? decodePath(pinned) : fragment || undefined;
  const [, owner, name, page] = host === "github.com" && GITHUB_PAGE.exec(repository) || [];
  if (page) return { type: "git", location: github(owner!, name!), refAndPath: folderOf(decodePath(page)) };
  if (owner) return { type: "git", location: github(owner, name!), ref };
  if (!isGit && (isDocument || !FORGES.includes(host))) return { type: "url", location: url.href };
  url.pathname = repository.replace(/\/$/, "");
  // GitLab redirects a URL without the suffix, and git is not allowed to follow.
  if (host === "gitlab.com" && !url.pathname.endsWith(".git")) url.pathname += ".git";
  return { type: "git", location: url.href, ref };
}

function github(owner: string, repository: string): string {
  return `https://github.com/${owner}/${repository}.git`;
}

function folderOf(path: string): string {
  return path.replace(/(^|\/)skill\.md$/i, "").replace(/\/$/, "");
}

/** A lone `%` is taken as written. */
export function decodePath(path: string): string {
  try {
    return decodeURIComponent(path);
  } catch {
    return path;
  }
}

/** Refuses all but HTTPS, and HTTP to this machine. */
export function checkTransport(url: URL): void {
  const isLoopback = /^(localhost|127(\.\d+){3}|\[::1\])$/.test(url.hostname);
  if (url.protocol !== "https:" && !(url.protocol === "http:" && isLoopback)) {
    throw notHttps(`${url.protocol}//${url.host}${url.pathname}`);
  }
  if (url.username || url.password) {
    const why = "the URL holds a credential, which the lock file would record; use a git credential helper";
    throw new Failure("denied", `Cannot fetch from ${quote(url.host)}: ${why}`);
  }
}

function notHttps(shown: string): Failure {
  return new Failure("denied", `Cannot fetch ${quote(shown)}: use an https:// URL, or a local copy`);
}

/** Another ref of the same folder is the same source. */
export function isSameSource(a: Source, b: Source): boolean {
  return a.type === b.type && a.location === b.location && (a.path ?? "") === (b.path ?? "");
}

export function formatSource({ type, location, path, ref }: Source): string {
  return type === "builtin" ? "the built-in skills" : `${location}${ref ? `@${ref}` : ""}${path ? ` (${path})` : ""}`;
}
