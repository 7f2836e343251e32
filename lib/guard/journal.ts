// Each run's baseline, on disk, so that the next run can finish what a killed one left.
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { writeFileAtomically } from "../base/atomic_write.ts";
import { Failure, hasCode, messageOf, quote } from "../base/errors.ts";
import { acquireLock, isLocked, type Lock } from "../base/lock.ts";
import type { Run, Watch } from "../sandbox/assemble.ts";
import { entriesOf, isInsideAny, statOf } from "../sandbox/links.ts";
import { removeTree } from "../sandbox/remove_tree.ts";
import type { Denial } from "../sandbox/sandbox.ts";
import { type Baseline, takeBaseline } from "./baseline.ts";
import { patrolConfigs } from "./patrol.ts";
import { restoreBaseline } from "./restore.ts";
import type { Survey } from "./survey.ts";
import { Undoing } from "./undoing.ts";
import { sinceTheEnd, witnessFor } from "./witness.ts";

const VERSION = 1;

interface Entry {
  version: number;
  runFolder: string;
  baseline: Baseline;
  /** What was undone already, which its run may never get to say. */
  denials?: Denial[];
}

/** Beside each entry: its run's lock, and what its witness recorded. */
const companionOf = (file: string): string => `${file}.live`;

/** Records the baseline. Closing puts it back, and resolves to all that was undone, for killed runs too. */
export async function openJournal(
  found: Survey,
  { backend, runFolder, lookAgain }: Run<Survey>,
  onNotice?: (message: string) => void,
): Promise<Watch> {
  const stateFolder = found.policy.stateFolder!;
  const folder = join(stateFolder, "journal");
  const file = join(folder, `${crypto.randomUUID()}.json`);
  const undoing = new Undoing(stateFolder, found.changeable);
  const entryOf = (baseline: Baseline): string =>
    JSON.stringify({ version: VERSION, runFolder, baseline, denials: undoing.denials });
  let lock: Lock | undefined;
  let baseline: Baseline;
  try {
    baseline = await exclusively(folder, async () => {
      const live = recover(stateFolder, found.changeable, undoing.denials);
      const baseline = takeBaseline(undoing.denials.length ? lookAgain() : found, backend.protectsInsideRoots, live);
      lock = await acquireLock(companionOf(file));
      writeFileSync(file, entryOf(baseline), { mode: 0o600 });
      return baseline;
    });
  } catch (cause) {
    lock?.release();
    const isUnwritable = hasCode(cause, "EACCES", "EROFS", "EPERM", "ENOTDIR");
    if (!isUnwritable && !hasCode(cause, "ENOSPC", "EDQUOT")) throw cause;
    if (isUnwritable && found.changeable.length === 0) return { follow: (start) => start(), close: () => [] };
    const fix = "set file_state_dir (or MISTER_MORPH_FILE_STATE_DIR) to a writable folder outside the project";
    const why = isUnwritable ? fix : messageOf(cause);
    throw new Failure("sandbox_unavailable", `Cannot keep the sandbox's journal in ${quote(folder)}: ${why}`, {
      cause,
    });
  }
  const witness = baseline.roots.length ? witnessFor(baseline, companionOf(file)) : undefined;
  const onUndone = ({ target, reason }: Denial): void => {
    onNotice?.(`${target}: ${reason}`);
    writeFileAtomically(file, entryOf(baseline));
  };
  const endPatrol = backend.protectsInsideRoots ? patrolConfigs(baseline, undoing, onUndone) : undefined;
  return {
    follow: witness?.follow ?? ((start) => start()),
    close() {
      endPatrol?.();
      return exclusively(folder, () => {
        restoreBaseline(baseline, undoing);
        // The entry stays if something could not be put back, so that the next run tries again.
        if (undoing.isComplete) rmSync(file, { force: true });
        return undoing.denials;
      }).finally(() => {
        witness?.dismiss();
        lock!.release();
      });
    },
  };
}

/** Runs in one process take turns here, because waiting for the lock itself means polling. */
let turn: Promise<unknown> = Promise.resolve();

function exclusively<T>(folder: string, step: () => T | Promise<T>): Promise<T> {
  const result = turn.then(async () => {
    using _lock = await acquireLock(join(folder, "lock"), { keepsFolder: true });
    return await step();
  });
  turn = result.catch(() => {/* Its own caller gets the error. */});
  return result;
}

/** Finishes for the killed runs that wrote in these roots, and gives the baselines of those still going on there. */
function recover(stateFolder: string, roots: string[], denials: Denial[]): Baseline[] {
  const paths = new Set(entriesOf(join(stateFolder, "journal")));
  for (const path of paths) {
    // Its run was killed before it wrote its entry, or after it removed it.
    if (path.endsWith(".live") && !paths.has(path.slice(0, -5)) && !isLocked(path)) removeTree(path);
  }
  return [...paths].filter((file) => file.endsWith(".json")).flatMap((file) => {
    const entry = readEntry(file);
    if (!entry) return [];
    const { baseline, runFolder } = entry;
    const overlaps = baseline.roots.some((root) => isInsideAny(root, roots)) ||
      roots.some((root) => isInsideAny(root, baseline.roots));
    if (isLocked(companionOf(file))) return overlaps ? [baseline] : [];
    if (!isLocked(runFolder)) removeTree(runFolder);
    if (baseline.roots.some(statOf)) {
      if (!overlaps) return [];
      const undoing = new Undoing(stateFolder, baseline.roots);
      const recorded = sinceTheEnd(baseline, companionOf(file));
      restoreBaseline(recorded?.baseline ?? baseline, undoing, recorded?.endedAt);
      denials.push(...entry.denials ?? [], ...undoing.denials);
      if (!undoing.isComplete) return [];
    }
    for (const leftover of [file, companionOf(file)]) removeTree(leftover);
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
