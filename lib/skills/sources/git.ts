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
import { type Fetched, fetchSource, type Git } from "./refs.ts";
import { formatSource, type NamedSource, type Source } from "./source.ts";
import { checkRemote } from "./transport.ts";
import type { Entry, Tree } from "./tree.ts";

const MAX_PACK_BYTES = 1024 * MIB;
const WATCH_MS = 200;
const LISTED = /^(\d+) \w+ (\w+) +(\S+)\t(.*)$/s;

type GitEntry = Entry & { object: string };

/** Fetches `source`, at `commit` if given, into a temporary repository that lasts as long as `use`. */
export async function withGitTree<T>(
  source: NamedSource,
  commit: string | undefined,
  options: FetchOptions,
  use: (tree: Tree, fetched: Fetched) => Promise<T>,
): Promise<T> {
  const { location } = source;
  checkRemote(location);
  const folder = mkdtempSync(join(tmpdir(), "mistermorph-git-"));
  let reader: Child | undefined;
  try {
    const { entries, ...fetched } = await watched(folder, source, options, async (git) => {
      await git("init", "--quiet", "--bare", "--template=");
      const fetched = await fetchSource(git, source, commit);
      return { ...fetched, entries: parseListing(await git("ls-tree", "-r", "-l", "-z", fetched.commit)) };
    });
    reader = await startGit(fetching(folder, location), ["cat-file", "--batch="]);
    const name = basename(location.split("?")[0]!.replaceAll(":", "/"), ".git");
    const sourceOf = (path: string): Source => ({ type: "git", location, path, ref: fetched.ref });
    return await use({ name, commit: fetched.commit, entries, read: objectReader(reader), sourceOf }, fetched);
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
    return await steps((...args) => gitWith({ ...fetching(folder, source.location), signal: stop })(args));
  } catch (error) {
    if (!(error instanceof GitError)) throw error;
    throw failure("network_error", reasonOf(error));
  } finally {
    clearTimeout(timer);
    clearInterval(watch);
    onProgress();
  }
}

function reasonOf({ message, cause }: GitError): string {
  if (message.includes("could not read Username")) return "no such repository, or git has no credentials for it";
  if (!message.startsWith("Could not read from remote")) return message;
  // What ssh or the server said comes before git's own words.
  const said = String(cause).split(/^fatal: /m)[0]!.trim().split("\n").at(-1)!.slice(0, 500) || message;
  const wouldAsk = /^Host key verification failed|Permission denied \(/.test(said);
  return wouldAsk ? `${said} ssh cannot ask you here: connect once by hand, and load your key with ssh-add` : said;
}

function packBytes(folder: string): number {
  const stats = (path: string) => statSync(path, { throwIfNoEntry: false });
  return stats(folder) ? readdirSync(folder).reduce((sum, name) => sum + (stats(join(folder, name))?.size ?? 0), 0) : 0;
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
