import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Copy } from "./copy.ts";
import { type Git, linesOf, orNothing } from "./git.ts";

/** The agent's work that is not among the copy's own files, so that no patch can carry it. */
export async function unsavedWork(copy: Copy, git: Git, agentsGit: Git): Promise<string[]> {
  const [commits, submodules] = await Promise.all([strayCommit(copy, agentsGit), filledSubmodules(copy, git)]);
  return [
    ...commits ? ["commits in a stash or on a branch that is not checked out"] : [],
    ...submodules.map((path) => `the files in submodule ${path}`),
  ];
}

function strayCommit({ base, record }: Copy, agentsGit: Git): Promise<string> {
  const givenRefs = linesOf(readFileSync(join(base, "packed-refs"), "utf8")).map((line) => line.split(" ")[0]);
  const known = [...givenRefs, record.head, "HEAD"].filter(Boolean).map((name) => `^${name}\n`).join("");
  // What was merely fetched is not the agent's work.
  const refs = ["--branches", "--glob=refs/stas[h]"];
  return orNothing(agentsGit(["rev-list", "--max-count=1", "--ignore-missing", ...refs, "--stdin"], known));
}

/** A submodule starts as an empty folder. */
async function filledSubmodules({ files }: Copy, git: Git): Promise<string[]> {
  const entries = (await git(["ls-files", "--stage", "-z"])).split("\0");
  return entries.filter((entry) => entry.startsWith("160000 ")).map((entry) => entry.slice(entry.indexOf("\t") + 1))
    .filter((path) => {
      const folder = join(files, path);
      return existsSync(folder) && statSync(folder).isDirectory() && readdirSync(folder).length > 0;
    });
}
