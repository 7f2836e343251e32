// Gets from what the user wrote after a repository's address to a fetched commit.
import { quote } from "../../base/errors.ts";
import { GitError } from "../../git/run.ts";
import type { NamedSource } from "./source.ts";

const MISSING_REF = /^couldn't find remote ref|^it has no commit|is not a branch, tag or commit$/;
const FETCH = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"];

export type Git = (...args: string[]) => Promise<string>;

export interface Fetched extends Pick<NamedSource, "ref" | "path"> {
  commit: string;
  /** Why the default branch was taken in place of the ref. */
  missingRef?: string;
}

/** Fetches the source's ref, or `pinned` if given. */
export async function fetchSource(git: Git, source: NamedSource, pinned?: string): Promise<Fetched> {
  const { location, refAndPath, refMayBe } = source;
  const { ref, path } = refAndPath ? await splitRef(git, location, refAndPath) : source;
  try {
    return { ref, path, commit: await fetchCommit(git, location, pinned ?? ref ?? "HEAD") };
  } catch (error) {
    if (!(refMayBe && error instanceof GitError && MISSING_REF.test(error.message))) throw error;
    return { path, commit: await fetchCommit(git, location, "HEAD"), missingRef: error.message };
  }
}

async function splitRef(git: Git, location: string, refAndPath: string): Promise<Pick<Fetched, "ref" | "path">> {
  const refs = (await git("ls-remote", "--heads", "--tags", "--", location)).split("\n")
    .map((line) => line.replace(/^\w+\trefs\/(heads|tags)\//, ""));
  const rest = refAndPath.replace(/^refs\/(heads|tags)\//, "");
  const ref = refs.find((name) => name && `${rest}/`.startsWith(`${name}/`)) ?? rest.split("/")[0]!;
  return { ref, path: rest.slice(ref.length + 1) };
}

async function fetchCommit(git: Git, location: string, ref: string): Promise<string> {
  if (!/^[\p{L}\p{N}_][\p{L}\p{N}_./+@-]*$/u.test(ref)) {
    throw new GitError(`${quote(ref)} is not a branch, tag or commit`);
  }
  const resolve = async (name: string): Promise<string> =>
    (await git("rev-parse", "--verify", `${name}^{commit}`)).trim();
  try {
    await git(...FETCH, "--depth=1", "--", location, ref);
  } catch (error) {
    if (!(error instanceof GitError)) throw error;
    // Not every server gives out one commit by its id, and none by a shortened id.
    if (/^[0-9a-f]{7,64}$/i.test(ref)) {
      await git(...FETCH, "--", location, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*");
      return resolve(ref).catch(() => Promise.reject(new GitError(`it has no commit ${ref}`)));
    }
    if (!error.message.includes("shallow")) throw error;
    await git(...FETCH, "--", location, ref);
  }
  return resolve("FETCH_HEAD");
}
