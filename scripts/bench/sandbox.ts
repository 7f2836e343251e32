// What the sandbox costs: at the start of a task, for each terminal, and for work on files.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import type { SandboxChoice } from "../../lib/config/choices.ts";
import type { Command, Stage, Workload } from "./harness/workload.ts";

const FILES = 2000;
const ROUNDS = 12;
/** Writes, searches, copies, archives and removes a tree of files, and prints how many it found. */
const FILE_WORK = `for round in $(seq ${ROUNDS}); do
  mkdir -p tree/src/deep && seq ${FILES * 100} | split -l 100 -a 3 - tree/src/deep/file &&
  cp -r tree copy && tar cf - copy | tar xf - -C tree && grep -rl 0 tree copy; rm -r tree copy
done | wc -l`;

function spawn(stage: Stage, backend: SandboxChoice, args: string[], answer: RegExp): Command {
  stage.scriptAgent(...args);
  return {
    args: ["acp", "spawn", "--agent", "scripted", "--sandbox", backend, "--json", "Do the task"],
    check(stdout) {
      const { output, sandbox, denied } = JSON.parse(stdout);
      assert.deepEqual([sandbox, denied], [backend, []]);
      assert.match(output, answer);
    },
  };
}

/** The peer is the same shell line with no agent and no sandbox, so our start counts against us. */
function fileWork(backend: SandboxChoice): Workload {
  const found = new RegExp(`\\b${3 * FILES * ROUNDS}\\b`);
  return {
    name: `File-heavy work, ${backend}`,
    target: { binary: 0.91 },
    setUp: (stage) => ({
      ours: spawn(stage, backend, ["steps", JSON.stringify([{ sh: FILE_WORK }])], found),
      peer: { command: "sh", args: ["-c", FILE_WORK], check: (stdout) => assert.match(stdout, found) },
    }),
  };
}

/** Only the index is made, since the sandbox never walks the files. One in 2,000 entries is a submodule. */
function makeRepository(stage: Stage, files: number): void {
  const git = (input: string, ...args: string[]): string =>
    execFileSync("git", args, { cwd: stage.project, input, encoding: "utf8" }).trim();
  git("", "init", "-q");
  const id = git("", "hash-object", "-w", "--stdin");
  const entries = Array.from({ length: files }, (_, index) => {
    const path = `packages/${index >> 7}/src/module_${index}`;
    if (index % 2000) return `100644 ${id}\t${path}.ts\n`;
    git("", "init", "-q", path);
    return `160000 ${id}\t${path}\n`;
  });
  git(entries.toSorted((a, b) => a.slice(7) < b.slice(7) ? -1 : 1).join(""), "update-index", "--index-info");
}

function oneTask(backend: SandboxChoice, files: number): Workload {
  return {
    name: `One task, ${backend}${files ? `, ${files.toLocaleString("en-US")} files in git` : ""}`,
    setUp(stage) {
      if (files) makeRepository(stage, files);
      return { ours: spawn(stage, backend, ["hello"], /^hello$/) };
    },
  };
}

function terminals(backend: SandboxChoice): Workload {
  return {
    name: `20 terminals, ${backend}`,
    setUp: (stage) => ({ ours: spawn(stage, backend, ["terminals", "20"], /^ok 20$/) }),
  };
}

export default [
  oneTask("off", 0),
  ...(["bubblewrap", "landlock"] as const).flatMap((backend) => [
    ...[0, 20_000, 200_000].map((files) => oneTask(backend, files)),
    terminals(backend),
    fileWork(backend),
  ]),
];
