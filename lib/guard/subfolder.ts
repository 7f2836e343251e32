// Git for a program that works in a subfolder of a checkout. Git takes a tracked file that it cannot see for a deleted
// one, so the tracked files outside are readable, as their history is. What is untracked or ignored there is not.
import { mkdirSync, writeFileSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { forShell, hasCode, messageOf, quote } from "../base/errors.ts";
import { isInside } from "../base/paths.ts";
import { userGitFolder, variablesFor } from "../git/config.ts";
import { withSettings } from "../git/config_syntax.ts";
import { gitFolderOf, gitFolderOutside } from "../git/layout.ts";
import { findGit, type Git, GitError, gitWith, OFFLINE, orNothing, userVariables } from "../git/run.ts";
import { LIST_INDEX, submodulesIn } from "../git/submodules.ts";
import type { Excerpt } from "../sandbox/layout.ts";
import { isInsideAny, readSmallFile, statOf, trace } from "../sandbox/links.ts";
import type { SandboxRequest } from "../sandbox/sandbox.ts";
import { excerptOf } from "./excerpt.ts";
import { type Entry, recordOf, vouchFor } from "./vouched.ts";

/** Bubblewrap makes them at every start, and takes longer for each the more there are. A hidden folder counts as two. */
const MAX_MOUNTS = 1000;
const TIME_LIMIT_MS = 20_000;
const LIST_IGNORED = ["ls-files", "--cached", "--ignored", "--exclude-standard", "-z"];

/** The checkout that a sandbox's folder lies in. */
export interface Enclosing {
  top: string;
  isWritable: boolean;
}

export interface GuardedRequest extends SandboxRequest {
  /** Asks for git in that checkout too. It is left out, with a notice, where it would show a hidden file. */
  repository?: Enclosing;
  /** Those of `denyPaths` that hold no secret, so that history may show them. */
  unsecret?: string[];
}

export interface View extends Enclosing {
  /** Holds all of the repository. */
  gitFolder: string;
  excerpt: Excerpt;
  /** The lines of an ignore file that leaves out what cannot be read, or `git add -A` would fail on it. */
  ignored: string[];
}

/** The view, if there is one, and what to tell the user. */
export async function viewOf(request: GuardedRequest): Promise<{ view?: View; notice?: string }> {
  const { repository, cwd, own, readRoots, writeRoots } = request;
  const gitFolder = repository && repositoryFolderOf(repository.top);
  const untrusted = [repository?.top ?? cwd, ...writeRoots];
  if (!repository || !gitFolder || !findGit(untrusted)) return {};
  const { top, isWritable } = repository;
  const refusal = (why: string): { notice: string } => ({ notice: `The agent has no git in ${quote(top)}: ${why}` });
  const setup = { env: { ...userVariables(), ...OFFLINE }, untrusted, signal: AbortSignal.timeout(TIME_LIMIT_MS) };
  const gitIn = (cwd: string): Git => gitWith({ ...setup, cwd });
  const secret = request.denyPaths?.filter((path) => !request.unsecret?.includes(path)) ?? [];
  const hidden = [...secret, own.configFile, own.stateFolder].map((path) => trace(path).real);
  try {
    const [tracked, isIgnored, usersIgnored] = await Promise.all([
      trackedIn(top, gitFolder, hidden, gitIn),
      orNothing(gitIn(top)(["check-ignore", "--", `./${relative(top, cwd)}`])),
      orNothing(gitIn(top)(["config", "--path", "core.excludesFile"])),
    ]);
    // A folder that the repository ignores is no part of it.
    if (isIgnored) return {};
    if (!tracked || hidden.some((path) => isInside(path, gitFolder) || isInside(gitFolder, path))) {
      return refusal("its history would show a path that is hidden");
    }
    const [roots, record] = [[...readRoots, ...writeRoots], recordOf(top, own.stateFolder)];
    const { doubted, save } = vouchFor(tracked.entries, record);
    // Left out, it would look deleted, and the agent would commit that.
    const unproven = doubted.find((path) => !isInsideAny(path, roots));
    if (unproven) {
      return refusal(
        `${quote(unproven)} is ignored or newly tracked, and differs from the index, where an agent may have put it. ` +
          "Run `git add` on it if agents may read it, or else `git rm --cached`",
      );
    }
    const { excerpt, untracked } = excerptOf(
      top,
      [...tracked.dotGits, ...tracked.entries.map(({ path }) => path)],
      roots,
    );
    if (excerpt.shown.length + 2 * excerpt.hidden.length > MAX_MOUNTS) {
      return refusal(
        `its tracked and untracked files are too mixed to show one without the other; pass --read-root ${
          forShell(top)
        }`,
      );
    }
    const users = readSmallFile(
      usersIgnored ? resolve(top, usersIgnored) : join(userGitFolder(userVariables()), "ignore"),
    );
    const ignored = [users, ...untracked.map((path) => `/${asPattern(relative(top, path))}`)];
    if (isWritable) save();
    const notice =
      `The agent can read the tracked files and history of all of ${quote(top)}${isWritable ? ", and commit" : ""}. ` +
      (isWritable ? "Plain `git stash` can fail halfway there: it must use `git stash -- .`. " : "") +
      "To keep it to its folder, set read_roots in its profile";
    return { view: { ...repository, gitFolder, excerpt, ignored }, notice };
  } catch (error) {
    if (error instanceof GitError || (error as Error).name === "TimeoutError") return refusal((error as Error).message);
    if (hasCode(error, "EACCES", "EROFS", "EPERM", "ENOTDIR", "ENOSPC", "EDQUOT")) return refusal(messageOf(error));
    throw error;
  }
}

/** A view of all of the checkout, which takes no git to work out. */
export function widestViewOf({ repository }: GuardedRequest): View | undefined {
  const gitFolder = repository && repositoryFolderOf(repository.top);
  if (!repository || !gitFolder) return undefined;
  const excerpt = { folders: [], shown: [repository.top], hidden: [], links: [] };
  return { ...repository, gitFolder, excerpt, ignored: [] };
}

/** Makes git find the repository, and ignore in it alone what the view leaves out. `folder` must be readable. */
export function gitSettingsFor(
  { top, excerpt, ignored }: View,
  runFolder: string,
  given: Record<string, string>,
): { folder: string; env: Record<string, string> } {
  const folder = join(runFolder, "git");
  const [list, config] = [join(folder, "ignore"), join(folder, "config")];
  mkdirSync(folder);
  writeFileSync(list, `${ignored.join("\n")}\n`);
  const settings = new Map([["core.excludesfile", [list]]]);
  // Git gives up at a submodule whose repository it can see and not read.
  if (excerpt.folders.some((path) => path !== top && statOf(join(path, ".git")))) {
    settings.set("diff.ignoresubmodules", ["dirty"]);
  }
  writeFileSync(config, withSettings("", settings));
  const key = `includeIf.gitdir:${asPattern(gitFolderOf(top))}.path`;
  const env = {
    // Bubblewrap puts the checkout together from several mounts.
    GIT_DISCOVERY_ACROSS_FILESYSTEM: "1",
    ...variablesFor({ [key]: config }, given),
  };
  return { folder, env };
}

function repositoryFolderOf(top: string): string | undefined {
  return statOf(join(top, ".git"))?.isDirectory() ? join(top, ".git") : gitFolderOutside(top);
}

/** The files of a checkout, and of the submodules that `gitFolder` holds. Nothing if a hidden path is or ever was one. */
async function trackedIn(
  top: string,
  gitFolder: string,
  hidden: string[],
  gitIn: (top: string) => Git,
): Promise<{ entries: Entry[]; dotGits: string[] } | undefined> {
  const git = gitIn(top);
  const inTop = hidden.filter((path) => isInside(path, top)).map((path) => `./${relative(top, path)}`);
  const searches = inTop.length
    ? [["ls-files"], ["rev-list", "--all", "--reflog", "--full-history", "--max-count=1"]]
    : [];
  const [listing, ignoredListing, ...found] = await Promise.all([
    git(LIST_INDEX),
    git(LIST_IGNORED),
    ...searches.map((search) => git(["--literal-pathspecs", ...search, "--", ...inTop])),
  ]);
  if (found.some(Boolean)) return undefined;
  const submodules = submodulesIn(listing).map((path) => join(top, path))
    .filter((path) =>
      isInside(path, top) && path !== top && trace(path).real === path && isInside(gitFolderOf(path), gitFolder)
    );
  const nested = await Promise.all(submodules.map((path) => trackedIn(path, gitFolder, hidden, gitIn)));
  if (nested.includes(undefined)) return undefined;
  const ignored = new Set(ignoredListing.split("\0"));
  const own = listing.split("\0").slice(0, -1).map((line): Entry => {
    const name = line.slice(line.indexOf("\t") + 1);
    return { path: `${top}/${name}`, id: line.split(" ", 2)[1]!, isIgnored: ignored.has(name) };
  });
  return {
    entries: [...own, ...nested.flatMap((inner) => inner!.entries)],
    dotGits: [`${top}/.git`, ...nested.flatMap((inner) => inner!.dotGits)],
  };
}

function asPattern(path: string): string {
  return path.replace(/[\\*?[ ]/g, "\\$&").replace(/[\r\n]/g, "?").replaceAll("\uFFFD", "*");
}
