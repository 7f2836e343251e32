// Git for a program that works in a subfolder of a checkout. Git takes a tracked file that it cannot see for a deleted
// one, so the tracked files outside are readable, as their history is. What is untracked or ignored there is not.
import { mkdirSync, writeFileSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { forShell, quote } from "../base/errors.ts";
import { isInside } from "../base/paths.ts";
import { userGitFolder, variablesFor } from "../git/config.ts";
import { withSettings } from "../git/config_syntax.ts";
import { gitFolderOf, gitFolderOutside } from "../git/layout.ts";
import { findGit, type Git, GitError, gitWith, OFFLINE, orNothing, userVariables } from "../git/run.ts";
import { LIST_INDEX, submodulesIn } from "../git/submodules.ts";
import type { Excerpt } from "../sandbox/layout.ts";
import { readSmallFile, statOf, trace } from "../sandbox/links.ts";
import type { SandboxRequest } from "../sandbox/sandbox.ts";
import { excerptOf } from "./excerpt.ts";

/** Bubblewrap makes them at every start, and takes longer for each the more there are. A hidden folder counts as two. */
const MAX_MOUNTS = 1000;
const TIME_LIMIT_MS = 20_000;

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
    const { excerpt, untracked } = excerptOf(top, tracked, [...readRoots, ...writeRoots]);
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
    const notice =
      `The agent can read the tracked files and history of all of ${quote(top)}${isWritable ? ", and commit" : ""}. ` +
      "To keep it to its folder, set read_roots in its profile";
    return { view: { ...repository, gitFolder, excerpt, ignored }, notice };
  } catch (error) {
    if (error instanceof GitError || (error as Error).name === "TimeoutError") return refusal((error as Error).message);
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
): Promise<string[] | undefined> {
  const git = gitIn(top);
  const inTop = hidden.filter((path) => isInside(path, top)).map((path) => `./${relative(top, path)}`);
  const searches = inTop.length ? [["ls-files"], ["rev-list", "--all", "--full-history", "--max-count=1"]] : [];
  const [listing, ...found] = await Promise.all([
    git(LIST_INDEX),
    ...searches.map((search) => git(["--literal-pathspecs", ...search, "--", ...inTop])),
  ]);
  if (found.some(Boolean)) return undefined;
  const submodules = submodulesIn(listing).map((path) => join(top, path))
    .filter((path) =>
      isInside(path, top) && path !== top && trace(path).real === path && isInside(gitFolderOf(path), gitFolder)
    );
  const nested = await Promise.all(submodules.map((path) => trackedIn(path, gitFolder, hidden, gitIn)));
  if (nested.includes(undefined)) return undefined;
  const own = listing.split("\0").slice(0, -1).map((entry) => `${top}/${entry.slice(entry.indexOf("\t") + 1)}`);
  return [`${top}/.git`, ...own, ...nested.flatMap((files) => files!)];
}

function asPattern(path: string): string {
  return path.replace(/[\\*?[ ]/g, "\\$&").replace(/[\r\n]/g, "?").replaceAll("\uFFFD", "*");
}
