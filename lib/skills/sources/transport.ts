// Which addresses skills may be fetched from. A lock file may come from a checkout, so its addresses are checked too.
import { Failure, quote } from "../../base/errors.ts";

// No part starts with a hyphen, which ssh or the remote git would take for an option.
const USER = String.raw`\w[\w.-]*@`;
const HOST = String.raw`(?:\w[\w.-]*|\[[\da-f:]+\])`;
const PATH = String.raw`(?![-:]|//)[^\s\p{C}]+`;
/** Without a user, only the suffix tells a host of `~/.ssh/config` from a scheme such as `github:`. */
const SSH = new RegExp(
  String.raw`^(?:ssh://(?:${USER})?${HOST}(?::\d+)?/${PATH}|${USER}${HOST}:${PATH}|${HOST}:${PATH}\.git)$`,
  "u",
);

export function isSsh(location: string): boolean {
  return SSH.test(location);
}

/** Refuses a repository's address unless it is SSH, a file, or passes `checkTransport`. */
export function checkRemote(location: string): void {
  if (isSsh(location) || location.startsWith("file://")) return;
  const url = /^[a-z]+:\/\//.test(location) && URL.parse(location);
  if (!url) throw unsupported(location);
  checkTransport(url);
}

/** Refuses all but HTTPS, and HTTP to this machine. */
export function checkTransport(url: URL): void {
  const isLoopback = /^(localhost|127(\.\d+){3}|\[::1\])$/.test(url.hostname);
  if (url.protocol !== "https:" && !(url.protocol === "http:" && isLoopback)) {
    throw unsupported(`${url.protocol}//${url.host}${url.pathname}`);
  }
  if (url.username || url.password) {
    const why = "the URL holds a credential, which the lock file would record; use a git credential helper";
    throw new Failure("denied", `Cannot fetch from ${quote(url.host)}: ${why}`);
  }
}

function unsupported(shown: string): Failure {
  const fix = "use an https:// URL, a local copy, or for a repository user@host:path";
  return new Failure("denied", `Cannot fetch ${quote(shown)}: ${fix}`);
}
