// Each run's baseline, on disk, so that the next run can finish what a killed one left.
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { Failure, hasCode, messageOf, quote } from "../base/errors.ts";
import { acquireLock, isLocked, removeIfAbandoned } from "../base/lock.ts";
import type { Backend } from "../sandbox/backends/backend.ts";
import { entriesOf, isInsideAny, statOf } from "../sandbox/links.ts";
import { removeTree } from "../sandbox/remove_tree.ts";
import type { Denial } from "../sandbox/sandbox.ts";
import { type Baseline, restoreBaseline, takeBaseline } from "./baseline.ts";
import { moveAside } from "./snapshot.ts";
import type { Survey } from "./survey.ts";

const VERSION = 1;

interface Entry {
  version: number;
  runFolder: string;
  baseline: Baseline;
}

/** Records the baseline. The result puts it back, and resolves to all that was undone, for killed runs too. */
export async function openJournal(
  found: Survey,
  { protectsInsideRoots }: Backend,
  runFolder: string,
  lookAgain: () => Survey,
): Promise<() => Promise<Denial[]>> {
  const stateFolder = found.policy.stateFolder!;
  const folder = join(stateFolder, "journal");
  const file = join(folder, `${crypto.randomUUID()}.json`);
  const cannotKeep = (why: string, cause: unknown): Failure =>
    new Failure("sandbox_unavailable", `Cannot keep the sandbox's journal in ${quote(folder)}: ${why}`, { cause });
  let release: () => void;
  try {
    release = await acquireLock(`${file}.live`);
  } catch (cause) {
    if (!hasCode(cause, "EACCES", "EROFS", "EPERM", "ENOTDIR")) throw cause;
    if (found.changeable.length === 0) return () => Promise.resolve([]);
    const fix = "set file_state_dir (or MISTER_MORPH_FILE_STATE_DIR) to a writable folder outside the project";
    throw cannotKeep(fix, cause);
  }
  const denials: Denial[] = [];
  try {
    const baseline = await exclusively(folder, () => {
      const live = recover(stateFolder, found.changeable, denials);
      const baseline = takeBaseline(denials.length ? lookAgain() : found, protectsInsideRoots, live);
      writeFileSync(file, JSON.stringify({ version: VERSION, runFolder, baseline }), { mode: 0o600 });
      return baseline;
    });
    return () =>
      exclusively(folder, () => {
        undo(file, baseline, stateFolder, denials);
        return denials;
      }).finally(release);
  } catch (error) {
    release();
    throw hasCode(error, "ENOSPC", "EDQUOT") ? cannotKeep(messageOf(error), error) : error;
  }
}

/** Runs in one process take turns here, because waiting for the lock itself means polling. */
let turn: Promise<unknown> = Promise.resolve();

function exclusively<T>(folder: string, step: () => T): Promise<T> {
  const result = turn.then(async () => {
    const release = await acquireLock(join(folder, "lock"), { keepsFolder: true });
    try {
      return step();
    } finally {
      release();
    }
  });
  turn = result.catch(() => {/* Its own caller gets the error. */});
  return result;
}

/** Finishes for the killed runs that wrote in these roots, and gives the baselines of those still going on there. */
function recover(stateFolder: string, roots: string[], denials: Denial[]): Baseline[] {
  const files = new Set(entriesOf(join(stateFolder, "journal")));
  // Its run was killed before it wrote its entry, or after it removed it.
  for (const file of files) if (file.endsWith(".live") && !files.has(file.slice(0, -5))) removeIfAbandoned(file);
  return [...files].filter((file) => file.endsWith(".json")).flatMap((file) => {
    const entry = readEntry(file);
    if (!entry) return [];
    const { baseline, runFolder } = entry;
    const overlaps = baseline.roots.some((root) => isInsideAny(root, roots)) ||
      roots.some((root) => isInsideAny(root, baseline.roots));
    if (isLocked(`${file}.live`)) return overlaps ? [baseline] : [];
    for (const leftover of [runFolder, `${file}.live`]) removeTree(leftover);
    if (!baseline.roots.some(statOf)) rmSync(file);
    else if (overlaps) undo(file, baseline, stateFolder, denials);
    return [];
  });
}

function readEntry(file: string): Entry | undefined {
  let entry: Entry;
  try {
    entry = JSON.parse(readFileSync(file, "utf8"));
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    // Its run was killed while writing it, before any agent started.
    rmSync(file);
    return undefined;
  }
  if (entry.version === VERSION) return entry;
  throw new Failure(
    "sandbox_unavailable",
    `Cannot read the journal ${quote(file)}: a newer mistermorph wrote it; upgrade`,
  );
}

/** The journal stays if something could not be put back, so that the next run tries again. */
function undo(file: string, baseline: Baseline, stateFolder: string, denials: Denial[]): void {
  let isComplete = true;
  const report = (target: string, reason: string): void => void denials.push({ action: "write", target, reason });
  const displace = (path: string): void => {
    if (!statOf(path)) return report(path, "it is protected, so it was put back");
    const kept = join(stateFolder, "undone", crypto.randomUUID().slice(0, 8), basename(path));
    moveAside(path, kept);
    report(path, `it is protected, so the change was undone; the changed version is in ${kept}`);
  };
  restoreBaseline(baseline, displace, (path, step) => {
    try {
      step();
    } catch (error) {
      isComplete = false;
      report(path, `it is protected, but could not be put back, so check it: ${messageOf(error)}`);
    }
  });
  if (isComplete) rmSync(file, { force: true });
}
