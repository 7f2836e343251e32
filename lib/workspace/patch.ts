// From a copy to its patch. The agent may have changed anything in the copy, so git runs on it only in a sandbox.
import { Buffer, isUtf8 } from "node:buffer";
import { readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { MIB } from "../base/text.ts";
import { ownPathsOf } from "../config/own_paths.ts";
import type { Config } from "../config/schema.ts";
import { type Git, linesOf, orNothing } from "../git/run.ts";
import { openSandbox } from "../guard/open.ts";
import type { Copy } from "./copy.ts";
import { addFiles, plainGit, stageFiles, stageNewFiles } from "./git.ts";
import { unsavedWork } from "./unsaved.ts";

const MAX_PATCH_BYTES = 32 * MIB;
const MAX_NESTING = 20;
const BINARY_MARK = /^GIT binary patch$/m;

export interface Changes {
  /** For `git apply` at the top of the checkout. */
  patch: string;
  files: number;
  added: number;
  removed: number;
  isRedacted: boolean;
  /** What the agent did that the patch lacks. */
  missing: string[];
}

export async function changesIn(copy: Copy, config: Config, redact: (text: string) => string): Promise<Changes> {
  const { files, base, record } = copy;
  await using sandbox = await openSandbox({
    own: ownPathsOf(config),
    backend: record.sandbox,
    cwd: files,
    readRoots: [files, ...record.borrowed],
    writeRoots: [base],
    withoutToolchains: true,
  });
  const gitOn = (gitDir: string): Git => plainGit(gitDir, files, (program) => sandbox.start(program));
  const [git, agentsGit] = [gitOn(base), gitOn(join(files, ".git"))];
  // A kill may have interrupted an earlier attempt.
  for (const name of ["index.lock", "info/attributes"]) rmSync(join(base, name), { force: true });
  await stageEverything(git, agentsGit);
  const missing = await unsavedWork(copy, git, agentsGit);
  const sections = await textSections(copy, git);
  const kept: string[] = [];
  for (const section of sections) {
    if (!BINARY_MARK.test(section) || !await holdsSecret(section, git, redact)) kept.push(section);
    else missing.push(`a binary file that holds a secret (${/ "?b\/(.*?)"?\n/.exec(section)?.[1]})`);
  }
  const whole = kept.join("");
  const patch = kept.map((section) => BINARY_MARK.test(section) ? section : redact(section)).join("");
  return { patch, ...countChanges(kept), isRedacted: patch !== whole, missing: missing.map(redact) };
}

async function stageEverything(git: Git, agentsGit: Git): Promise<void> {
  const nested = await stageFiles(git);
  if (nested.length > 0) await stageRepositories(git, nested);
  // Ignored files that the agent added on purpose. Its `.git` may be broken or gone.
  await addFiles(git, linesOf(await orNothing(agentsGit(["ls-files", "--cached", "--ignored", "--exclude-standard"]))));
}

/** Git enters a nested repository, such as `cargo new` makes, only while the index has an entry in it. */
async function stageRepositories(git: Git, nested: string[]): Promise<void> {
  const blob = (await git(["hash-object", "-w", "--stdin"])).trim();
  for (let depth = 0; nested.length > 0; depth++) {
    if (depth === MAX_NESTING) throw new Error(`git cannot add the files in ${nested[0]}`);
    const entries = nested.map((path) => `100644 ${blob}\t${path.replace(/("?)$/, ".placeholder$1")}\n`);
    await git(["update-index", "--index-info"], entries.join(""));
    nested = await stageNewFiles(git);
  }
  // The placeholders have no files, so this drops them.
  await git(["add", "--update"]);
}

/** The patch, file by file. JSON carries only Unicode, so text in another encoding goes as a binary patch. */
async function textSections(copy: Copy, git: Git): Promise<string[]> {
  const sections = await diff(copy, git);
  if (sections.every((section) => isUtf8(section))) return sections.map(String);
  writeFileSync(join(copy.base, "info/attributes"), "* -diff\n");
  const binary = await diff(copy, git);
  return sections.map((section, index) => String(isUtf8(section) ? section : binary[index]));
}

async function diff({ base, record }: Copy, git: Git): Promise<Buffer[]> {
  const file = join(base, "changes.patch");
  await git(["diff-index", "--cached", "--binary", "--full-index", "--no-renames", `--output=${file}`, record.tree]);
  if (statSync(file).size > MAX_PATCH_BYTES) throw new Error(`it would be larger than ${MAX_PATCH_BYTES / MIB} MiB`);
  const sections = readFileSync(file, "latin1").split(/(?<=\n)(?=diff --git )/).filter(Boolean);
  return sections.map((section) => Buffer.from(section, "latin1"));
}

/** A binary patch holds the old and the new file, compressed, where no redaction would see into them. */
async function holdsSecret(section: string, git: Git, redact: (text: string) => string): Promise<boolean> {
  const [, before, after] = /^index (\w+)\.\.(\w+)/m.exec(section)!;
  const text = `${section.split("\n", 1)[0]}\n${await git(["cat-file", "--batch"], `${before}\n${after}\n`)}`;
  return redact(text) !== text;
}

function countChanges(sections: string[]): Pick<Changes, "files" | "added" | "removed"> {
  const count = (mark: string): number =>
    sections.reduce((sum, section) => {
      const start = section.indexOf("\n@@ ");
      return sum + (start < 0 ? 0 : section.slice(start).split(`\n${mark}`).length - 1);
    }, 0);
  // A file that became a link has two sections.
  const files = new Set(sections.map((section) => section.split("\n", 1)[0])).size;
  return { files, added: count("+"), removed: count("-") };
}
