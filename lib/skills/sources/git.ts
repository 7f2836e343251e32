// Files are read from git's object store. Nothing is checked out, so no hook, filter or submodule can run.
import { Buffer } from "node:buffer";
import { mkdtempSync, readdirSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { formatDuration } from "../../base/duration.ts";
import { Failure, quote } from "../../base/errors.ts";
import { MIB } from "../../base/text.ts";
import { GitError, gitWith, startGit } from "../../git/run.ts";
import type { Child } from "../../sandbox/process.ts";
import { isFinderFile } from "../store/names.ts";
import type { FetchOptions } from "./bundle.ts";
import { fetching } from "./git_command.ts";
import { checkTransport, formatSource, type Source } from "./source.ts";
import type { Entry, Tree } from "./tree.ts";

const MAX_PACK_BYTES = 1024 * MIB;
const WATCH_MS = 200;
const FETCH = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"];
const LISTED = /^(\d+) \w+ (\w+) +(\S+)\t(.*)$/s;

type Git = (...args: string[]) => Promise<string>;
type GitEntry = Entry & { object: string };

/** Fetches `source`, at `commit` if given, into a temporary repository that lasts as long as `use`. */
export async function withGitTree<T>(
  source: Source,
  commit: string | undefined,
  options: FetchOptions,
  use: (tree: Tree, within: string) => Promise<T>,
): Promise<T> {
  const url = new URL(source.location);
  if (url.protocol !== "file:") checkTransport(url);
  const folder = mkdtempSync(join(tmpdir(), "mistermorph-git-"));
  let reader: Child | undefined;
  try {
    const { ref, path = "", fetched, entries } = await watched(folder, source, options, async (git) => {
      await git("init", "--quiet", "--bare", "--template=");
      const { ref, path } = source.refAndPath ? await splitRef(git, url, source.refAndPath) : source;
      const fetched = await fetchCommit(git, url, commit ?? ref ?? "HEAD");
      return { ref, path, fetched, entries: parseListing(await git("ls-tree", "-r", "-l", "-z", fetched)) };
    });
    reader = await startGit(fetching(folder, url), ["cat-file", "--batch="]);
    const name = basename(url.pathname, ".git");
    const sourceOf = (path: string): Source => ({ type: "git", location: source.location, path, ref });
    return await use({ name, commit: fetched, entries, read: objectReader(reader), sourceOf }, path);
  } finally {
    reader?.kill("SIGKILL");
    rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  }
}

/** Runs git commands under the limits on time and size. */
async function watched<T>(
  folder: string,
  source: Source,
  { signal, timeoutMs, onProgress }: FetchOptions,
  steps: (git: Git) => Promise<T>,
): Promise<T> {
  const limits = new AbortController();
  const failure = (code: string, why: string): Failure =>
    new Failure(code, `Cannot fetch ${quote(formatSource(source))}: ${why}`);
  const late = (): void => limits.abort(failure("timeout", `timed out after ${formatDuration(timeoutMs)}`));
  const timer = setTimeout(late, timeoutMs);
  const watch = setInterval(() => {
    const bytes = packBytes(join(folder, "objects/pack"));
    if (bytes > MAX_PACK_BYTES) limits.abort(failure("too_large", `it is over ${MAX_PACK_BYTES / MIB} MiB`));
    onProgress({ what: source.location, bytes });
  }, WATCH_MS);
  const stop = AbortSignal.any([signal, limits.signal]);
  try {
    return await steps((...args) => gitWith({ ...fetching(folder, new URL(source.location)), signal: stop })(args));
  } catch (error) {
    if (!(error instanceof GitError)) throw error;
    const needsLogin = error.message.includes("could not read Username");
    throw failure("network_error", needsLogin ? "no such repository, or git has no credentials for it" : error.message);
  } finally {
    clearTimeout(timer);
    clearInterval(watch);
    onProgress();
  }
}

function packBytes(folder: string): number {
  const stats = (path: string) => statSync(path, { throwIfNoEntry: false });
  return stats(folder) ? readdirSync(folder).reduce((sum, name) => sum + (stats(join(folder, name))?.size ?? 0), 0) : 0;
}

async function splitRef(git: Git, url: URL, refAndPath: string): Promise<Pick<Source, "ref" | "path">> {
  const refs = (await git("ls-remote", "--heads", "--tags", "--", url.href)).split("\n")
    .map((line) => line.replace(/^\w+\trefs\/(heads|tags)\//, ""));
  const rest = refAndPath.replace(/^refs\/(heads|tags)\//, "");
  const ref = refs.find((name) => name && `${rest}/`.startsWith(`${name}/`)) ?? rest.split("/")[0]!;
  return { ref, path: rest.slice(ref.length + 1) };
}

async function fetchCommit(git: Git, url: URL, ref: string): Promise<string> {
  if (!/^[\p{L}\p{N}_][\p{L}\p{N}_./+@-]*$/u.test(ref)) {
    throw new GitError(`${quote(ref)} is not a branch, tag or commit`);
  }
  const resolve = async (name: string): Promise<string> =>
    (await git("rev-parse", "--verify", `${name}^{commit}`)).trim();
  try {
    await git(...FETCH, "--depth=1", "--", url.href, ref);
  } catch (error) {
    if (!(error instanceof GitError)) throw error;
    // Not every server gives out one commit by its id, and none by a shortened id.
    if (/^[0-9a-f]{7,64}$/i.test(ref)) {
      await git(...FETCH, "--", url.href, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*");
      return resolve(ref).catch(() => Promise.reject(new GitError(`it has no commit ${ref}`)));
    }
    if (!error.message.includes("shallow")) throw error;
    await git(...FETCH, "--", url.href, ref);
  }
  return resolve("FETCH_HEAD");
}

function parseListing(listing: string): GitEntry[] {
  return listing.split("\0").filter(Boolean).map((line): GitEntry => {
    const [, mode = "", object = "", size, path = ""] = LISTED.exec(line) ?? [];
    const kind = mode === "120000" ? "link" : mode.startsWith("100") ? "file" : "other";
    return { path, kind, object, size: Number(size) || 0, executable: mode === "100755" };
  }).filter(({ path }) => !isFinderFile(path));
}

/** With an empty format, `cat-file --batch` puts one newline on each side of an object. */
function objectReader({ stdin, stdout }: Child): Tree["read"] {
  const chunks = stdout[Symbol.asyncIterator]();
  return async (entries) => {
    if (entries.length) stdin.write(entries.map((entry) => `${(entry as GitEntry).object}\n`).join(""));
    const output = Buffer.alloc(entries.reduce((sum, { size }) => sum + size + 2, 0));
    for (let filled = 0; filled < output.length;) {
      const { done, value } = await chunks.next();
      if (done) throw new Failure("network_error", "Cannot read the fetched repository: git ended early");
      filled += value.copy(output, filled);
    }
    let end = 0;
    return entries.map(({ size }) => output.subarray(end + 1, (end += size + 2) - 1));
  };
}
