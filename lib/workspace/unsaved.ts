import { readFileSync } from "node:fs";
import { join } from "node:path";
import { type Git, linesOf, orNothing } from "../git/run.ts";
import { LIST_INDEX, submodulesIn } from "../git/submodules.ts";
import { entriesOf } from "../sandbox/links.ts";
import type { Copy } from "./copy.ts";

/** The agent's work that is not among the copy's own files, so that no patch can carry it. */
export async function unsavedWork(copy: Copy, git: Git, agentsGit: Git): Promise<string[]> {
  const [commits, index] = await Promise.all([strayCommit(copy, agentsGit), git(LIST_INDEX)]);
  // A submodule starts as an empty folder.
  const submodules = submodulesIn(index).filter((path) => entriesOf(join(copy.files, path)).length > 0);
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
