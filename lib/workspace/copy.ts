import { existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { writeFileAtomically } from "../base/atomic_write.ts";
import { SANDBOX_CHOICES } from "../config/choices.ts";
import { copyTree } from "../sandbox/copy_tree.ts";
import { removeFolder } from "../sandbox/remove_tree.ts";
import { plainGit } from "./git.ts";
import type { Snapshot } from "./snapshot.ts";

const RECORD_VERSION = 1;

const recordSchema = z.object({
  version: z.literal(RECORD_VERSION),
  /** Tells the user which task a recovered patch is from. */
  label: z.string(),
  checkout: z.string(),
  sandbox: z.enum(SANDBOX_CHOICES),
  borrowed: z.array(z.string()),
  head: z.string(),
  tree: z.string(),
});

/** All that is needed to make the patch, also for a later process. It exists while the copy may hold changes. */
export type CopyRecord = z.output<typeof recordSchema>;

export interface Copy {
  folder: string;
  /** The agent's working copy, with a `.git` that is the agent's to change. */
  files: string;
  /** A git folder out of the agent's reach, which knows the files as they were at the start. */
  base: string;
  record: CopyRecord;
}

const recordFile = (folder: string): string => join(folder, "record.json");
export const filesIn = (folder: string): string => join(folder, "copy");

function copyIn(folder: string, record: CopyRecord): Copy {
  return { folder, files: filesIn(folder), base: join(folder, "base"), record };
}

export async function makeCopy(
  { template, ownObjects, ...snapshot }: Snapshot,
  folder: string,
  facts: Pick<CopyRecord, "label" | "checkout" | "sandbox">,
): Promise<Copy> {
  const copy = copyIn(folder, { version: RECORD_VERSION, ...facts, ...snapshot });
  const { files, base, record } = copy;
  const agentsGit = join(files, ".git");
  mkdirSync(files);
  for (const gitDir of [base, agentsGit]) copyTree(template, gitDir);
  copyTree(ownObjects, join(base, "objects"));
  await plainGit(base, files)(["read-tree", "--reset", "-u", record.tree]);
  // Starting from that index spares the agent's first `git status` from reading every file.
  copyTree(join(base, "index"), join(agentsGit, "index"));
  await plainGit(agentsGit, files)(record.head ? ["read-tree", "--reset", record.head] : ["read-tree", "--empty"]);
  writeFileAtomically(recordFile(folder), JSON.stringify(record), 0o600);
  return copy;
}

/** The copy that an earlier process left in `folder`, or `undefined` if there is nothing in it to save. */
export function leftCopy(folder: string): Copy | undefined {
  if (!existsSync(recordFile(folder))) return undefined;
  const { data } = recordSchema.safeParse(JSON.parse(readFileSync(recordFile(folder), "utf8")));
  if (!data) throw new Error("its record is damaged, or was written by a newer release");
  return copyIn(folder, data);
}

export function removeCopy({ folder }: Copy): Promise<void> {
  // The record goes first, or a half-removed copy would later pass for an agent's deletions.
  rmSync(recordFile(folder));
  return removeFolder(folder);
}
