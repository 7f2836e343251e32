import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, relative, resolve } from "node:path";
import process from "node:process";
import { isInside, realPath } from "../base/paths.ts";
import { type Git, linesOf, orNothing } from "../git/run.ts";
import { copyTree } from "../sandbox/copy_tree.ts";
import { stageFiles, userGit } from "./git.ts";

/** A checkout as it was at one moment, uncommitted changes included. Copies are made from it. */
export interface Snapshot {
  /** A git folder with the checkout's refs, which borrows its objects. */
  template: string;
  /** The objects of the uncommitted changes. */
  ownObjects: string;
  /** The checkout's object folders. */
  borrowed: string[];
  /** Empty before the first commit. */
  head: string;
  tree: string;
}

/** Reads the checkout at `top`, and writes only in `folder`. No path in `hidden` gets into the snapshot. */
export async function takeSnapshot(top: string, hidden: string[], folder: string): Promise<Snapshot> {
  const git = userGit(top);
  const [where, head, counts] = await Promise.all([
    git(["rev-parse", "--show-object-format", "--git-common-dir", "--git-path", "index"]),
    orNothing(git(["rev-parse", "--verify", "HEAD"])),
    git(["-c", "core.quotePath=false", "count-objects", "--verbose"]),
  ]);
  const [format = "", commonPath = "", indexPath = ""] = linesOf(where);
  const [common, userIndex] = [resolve(top, commonPath), resolve(top, indexPath)];
  const alternates = [...counts.matchAll(/^alternate: (.*)$/gm)].map(([, path]) => path!);
  const borrowed = [join(common, "objects"), ...alternates].map(realPath);
  const [template, ownObjects, index] = [join(folder, ".git"), join(folder, "objects"), join(folder, "index")];

  await userGit(folder, { GIT_DEFAULT_REF_FORMAT: "files" })(["init", "--template=", `--object-format=${format}`]);
  for (const objects of [join(template, "objects"), ownObjects]) put(join(objects, "info/alternates"), borrowed[0]!);
  // The index's own time tells git which entries it may trust without reading their files.
  copyTree(realPath(userIndex), index);
  const aside = userGit(top, { GIT_INDEX_FILE: index, GIT_OBJECT_DIRECTORY: ownObjects, GIT_WORK_TREE: top });
  const inTop = hidden.filter((path) => path !== top && isInside(path, top)).map((path) => relative(top, path));
  const tree = await writeTree(aside, inTop);
  await Promise.all([copyRefs(git, common, head, template), copySettings(git, top, common, template)]);
  return { template, ownObjects, borrowed, head, tree };
}

async function writeTree(git: Git, hidden: string[]): Promise<string> {
  await stageFiles(git, hidden.map((path) => `:(exclude,literal)${path}`));
  if (hidden.length) {
    await git(["--literal-pathspecs", "rm", "--cached", "-rfq", "--ignore-unmatch", "--", ...hidden]);
  }
  return (await git(["write-tree"])).trim();
}

/** Unlike `git clone`, this keeps `origin/main` what it was, and leaves no remote that leads back to the checkout. */
async function copyRefs(git: Git, common: string, head: string, template: string): Promise<void> {
  const [refs, branch] = await Promise.all([
    git(["for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags", "refs/remotes"]),
    orNothing(git(["symbolic-ref", "HEAD"])),
  ]);
  writeFileSync(join(template, "packed-refs"), refs);
  put(join(template, "HEAD"), branch ? `ref: ${branch}` : head);
  copyTree(join(common, "shallow"), join(template, "shallow"));
}

/** Who commits, and what is ignored. The rest of the checkout's config may hold credentials. */
async function copySettings(git: Git, top: string, common: string, template: string): Promise<void> {
  for (const key of ["user.name", "user.email"]) {
    const value = await orNothing(git(["config", key]));
    if (value) await git(["config", "--file", join(template, "config"), "--", key, value]);
  }
  const globalIgnore = await orNothing(git(["config", "--path", "core.excludesFile"])) ||
    join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "git/ignore");
  const lists = [resolve(top, globalIgnore), join(common, "info/exclude")].filter((path) => existsSync(path));
  put(join(template, "info/exclude"), lists.map((path) => readFileSync(path, "utf8")).join("\n"));
}

function put(path: string, line: string): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, `${line}\n`);
}
