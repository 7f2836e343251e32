// Landlock has no process namespace. This stays outside the sandbox, adopts every orphan, and ends them all.
import { cString, openLibc } from "../../runtime/libc.ts";
import type { Launcher } from "../../runtime/self.ts";
import { AT_FDCWD, attempt, cStrings, demand, keepOnExec, O_CLOEXEC, readAll, writeText } from "./kernel.ts";
import { CONTROL_DESCRIPTOR, PLAN_DESCRIPTOR } from "./plan.ts";

const [SIGKILL, WNOHANG, WALL, POLLIN, ECHILD] = [9, 1, 0x40000000, 1, 10];

/** Runs the confining stage until it ends, it is told to end, or whoever started it is gone. */
export function supervise({ argv, env }: Launcher): void {
  const PR_SET_CHILD_SUBREAPER = 36;
  demand("prctl", PR_SET_CHILD_SUBREAPER, 1);
  for (const descriptor of [0, 1, 2, PLAN_DESCRIPTOR]) keepOnExec(descriptor);
  const pid = new Int32Array(1);
  const variables = cStrings(Object.entries(env).map(([name, value]) => `${name}=${value}`));
  const error = openLibc("posix_spawn").call(
    "posix_spawn",
    pid,
    cString(argv[0]),
    0,
    0,
    cStrings([...argv, "confine"]),
    variables,
  );
  if (error) throw new Error(`Cannot start the launcher: error ${error}`);
  for (const descriptor of [0, 1, PLAN_DESCRIPTOR]) attempt("close", descriptor);
  try {
    writeText(CONTROL_DESCRIPTOR, `${waitFor(pid[0]!)}\n`);
  } finally {
    endDescendants(pid[0]!);
  }
}

function waitFor(pid: number): number {
  const watched = Int32Array.of(CONTROL_DESCRIPTOR, POLLIN, attempt("pidfd_open", pid, 0), POLLIN);
  const [status, signal] = [new Int32Array(1), new Uint8Array(1)];
  while (true) {
    // Orphans end unannounced, so they are collected five times a second.
    const ready = attempt("ppoll", watched, 2, BigInt64Array.of(0n, 200_000_000n), 0, 8);
    if (ready > 0 && watched[1]! >> 16) {
      const number = attempt("read", CONTROL_DESCRIPTOR, signal, 1) === 1 ? signal[0]! : SIGKILL;
      if (attempt("kill", -pid, number) < 0) attempt("kill", pid, number);
    }
    for (let ended; (ended = attempt("wait4", -1, status, WNOHANG | WALL)) > 0;) if (ended === pid) return status[0]!;
  }
}

/** Killing a child hands its own children to us, so this goes on until none is left. */
function endDescendants(group: number): void {
  attempt("kill", -group, SIGKILL);
  for (let ended; (ended = attempt("wait4", -1, 0, WNOHANG | WALL)) !== -ECHILD;) {
    if (ended > 0) continue;
    const living = children();
    for (const child of living) for (const target of [-child, child]) attempt("kill", target, SIGKILL);
    for (const child of living) attempt("wait4", child, 0, WALL);
  }
}

function children(): number[] {
  const self = String(attempt("getpid"));
  return processIds().filter((pid) => {
    const descriptor = attempt("openat", AT_FDCWD, cString(`/proc/${pid}/stat`), O_CLOEXEC);
    const stat = readAll(descriptor);
    attempt("close", descriptor);
    return stat.slice(stat.lastIndexOf(")")).split(" ")[2] === self;
  });
}

function processIds(): number[] {
  const descriptor = demand("openat", AT_FDCWD, cString("/proc"), O_CLOEXEC);
  const entries = new Uint8Array(65_536);
  const [view, decoder] = [new DataView(entries.buffer), new TextDecoder()];
  const ids: number[] = [];
  for (let size; (size = attempt("getdents64", descriptor, entries, entries.length)) > 0;) {
    for (let at = 0; at < size; at += view.getUint16(at + 16, true)) {
      ids.push(Number(decoder.decode(entries.subarray(at + 19, entries.indexOf(0, at + 19)))));
    }
  }
  attempt("close", descriptor);
  return ids.filter((id) => id > 0);
}
