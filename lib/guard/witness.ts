// If we are killed, the next run must tell what the agent left from what the user did afterwards. So a shell outlives
// us, waits until the sandbox is empty, and copies the protected places as they are then. It changes nothing.
import { Buffer } from "node:buffer";
import { join } from "node:path";
import { Failure } from "../base/errors.ts";
import { readSmallFile, statOf } from "../sandbox/links.ts";
import { type Child, searchPathOutside, startOutliving } from "../sandbox/process.ts";
import { type Baseline, isGitConfig } from "./baseline.ts";
import { withLaterChanges } from "./settings.ts";
import { ABSENT, type Snapshot, takeSnapshot, textOf } from "./snapshot.ts";

/**
 * Its input has a line `+` before each start, and then the id of the process that ends last in that sandbox, first
 * alone and at its end after a `-`. Whatever it cannot be sure of leaves the record unfinished. It keeps our stderr
 * open, so that whoever waits for the end of that also waits for the record.
 */
const SCRIPT = `exec 3>&2 2>/dev/null
starting=0 running=
while read -r line; do case $line in
  +) starting=$((starting + 1)) ;;
  -*) others=$running running=; for pid in $others; do [ -$pid = $line ] || running="$running $pid"; done ;;
  *) starting=$((starting - 1)) running="$running $line" ;;
esac; done
[ $starting = 0 ] && [ -e /proc/self/status ] || exit
waited=0
for pid in $running; do
  while kill -0 $pid && ! grep -q '^State:.Z' /proc/$pid/status; do
    [ $((waited += 1)) -lt 250 ] && sleep 0.02 || exit
  done
done
ulimit -f 262144; cd "$1" || exit
folders=$2 index=0; shift 2
for path do
  if [ $index -lt $folders ]; then
    [ ! -L "$path" ] && { [ ! -e "$path" ] || ls -di "$path/."; } > $index || exit
  elif [ -e "$path" ] || [ -L "$path" ]; then
    cp -RPp "$path" $index || exit
  fi
  index=$((index + 1))
done
: > ended`;

export interface Witness {
  /** Starts a program in the sandbox, with the witness knowing of it. */
  follow(start: () => Promise<Child>): Promise<Child>;
  dismiss(): void;
}

const foldersOf = ({ roots, folders }: Baseline): string[] => [...roots, ...Object.keys(folders)];

/** The record goes into `folder`, which exists and which no confined program can reach. */
export function witnessFor(baseline: Baseline, folder: string): Witness {
  const folders = foldersOf(baseline);
  const args = [
    "-c",
    SCRIPT,
    "mistermorph-witness",
    folder,
    `${folders.length}`,
    ...folders,
    ...Object.keys(baseline.places),
  ];
  let shell: ReturnType<typeof startOutliving> | undefined;
  let [starting, isDismissed] = [0, false];
  return {
    async follow(start) {
      starting++;
      shell?.tell("+");
      const child = await start();
      // It starts while the first program loads, which then need not wait for it.
      if (!shell && !isDismissed) {
        shell = startOutliving({
          command: "/bin/sh",
          args,
          cwd: "/",
          env: { PATH: searchPathOutside(baseline.roots) },
        });
        while (starting--) shell.tell("+");
      }
      // Without such a process the `+` is never answered.
      child.keeper?.then((pid) => {
        if (!pid) return;
        shell?.tell(`${pid}`);
        return child.exited.then(() => shell?.tell(`-${pid}`));
      });
      return child;
    },
    dismiss() {
      isDismissed = true;
      shell?.kill();
    },
  };
}

/** The baseline with all that the user changed after the sandbox ended, and when that was. Nothing without a whole record. */
export function sinceTheEnd(baseline: Baseline, folder: string): { baseline: Baseline; endedAt: number } | undefined {
  const [endedAt, folders] = [statOf(join(folder, "ended"))?.mtimeMs, foldersOf(baseline)];
  // Behind a folder that was swapped, the witness saw other files.
  const wasInPlace = (path: string, index: number): boolean =>
    !baseline.folders[path] || baseline.folders[path] === parseInt(readSmallFile(join(folder, `${index}`)));
  if (!endedAt || !folders.every(wasInPlace)) return undefined;
  try {
    const places = Object.entries(baseline.places).flatMap(([path, place], index) => {
      const atEnd = takeSnapshot(join(folder, `${folders.length + index}`));
      if (isEqual(place.snapshot, atEnd)) return [];
      const expected = isGitConfig(path, baseline) ? expectedConfig : expectedAt;
      return [[path, { ...place, snapshot: expected(place.snapshot, atEnd, takeSnapshot(path)) }]];
    });
    const touched = Object.entries(baseline.folders).filter(([above]) =>
      places.some(([path]) => `${path}`.startsWith(`${above}/`))
    );
    // In a project that was copied since, everything is new.
    const isCopy = baseline.roots.some((root) => (statOf(root)?.birthtimeMs ?? 0) > endedAt);
    return {
      baseline: { ...baseline, places: Object.fromEntries(places), folders: Object.fromEntries(touched) },
      endedAt: isCopy ? Infinity : endedAt,
    };
  } catch (error) {
    // A place has grown too large to compare.
    if (error instanceof Failure) return undefined;
    throw error;
  }
}

/** What the run did not touch is as the user has it now. */
function expectedAt(before: Snapshot, atEnd: Snapshot, now: Snapshot): Snapshot {
  if (isEqual(before, atEnd)) return now;
  if (atEnd.kind !== "folder" || now.kind !== "folder" || !["folder", "absent"].includes(before.kind)) return before;
  const [was, left, is] = [entriesIn(before), entriesIn(atEnd), entriesIn(now)];
  const entries = [...new Set([...was.keys(), ...is.keys()])].map((name): [string, Snapshot] => {
    const current = is.get(name) ?? ABSENT;
    // What the run left under another name is still the run's.
    const isMoved = [...left].some(([other, entry]) =>
      isEqual(entry, current) && !isEqual(entry, was.get(other) ?? ABSENT)
    );
    return [
      name,
      isMoved ? was.get(name) ?? ABSENT : expectedAt(was.get(name) ?? ABSENT, left.get(name) ?? ABSENT, current),
    ];
  }).filter(([, entry]) => entry.kind !== "absent");
  return entries.length || before.kind === "folder" ? { kind: "folder", entries } : before;
}

function expectedConfig(before: Snapshot, atEnd: Snapshot, now: Snapshot): Snapshot {
  const was = textOf(before);
  if (was === undefined || atEnd.kind !== "file" || now.kind !== "file") return before;
  const text = withLaterChanges(was, textOf(atEnd)!, textOf(now)!);
  if (text === was) return before;
  return {
    kind: "file",
    mode: before.kind === "file" ? before.mode : now.mode,
    content: Buffer.from(text, "latin1").toString("base64"),
  };
}

function entriesIn(snapshot: Snapshot): Map<string, Snapshot> {
  return new Map(snapshot.kind === "folder" ? snapshot.entries : []);
}

function isEqual(one: Snapshot, other: Snapshot): boolean {
  if (one.kind !== "folder" || other.kind !== "folder") return JSON.stringify(one) === JSON.stringify(other);
  const entries = entriesIn(other);
  return one.entries.length === entries.size &&
    one.entries.every(([name, entry]) => isEqual(entry, entries.get(name) ?? ABSENT));
}
