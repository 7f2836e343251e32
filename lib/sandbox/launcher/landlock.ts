import { cString } from "../../runtime/libc.ts";
import { AT_FDCWD, attempt, demand, O_CLOEXEC } from "./kernel.ts";
import type { Grant } from "./plan.ts";

const [EXECUTE, WRITE_FILE, READ_FILE, READ_DIR, MAKE_CHAR, MAKE_BLOCK] = [1, 2, 4, 8, 1 << 6, 1 << 11];
const [REFER, TRUNCATE, IOCTL_DEV, RESOLVE_UNIX] = [1 << 13, 1 << 14, 1 << 15, 1 << 16];
const FILE_RIGHTS = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE | IOCTL_DEV | RESOLVE_UNIX;
const [SCOPE_ABSTRACT_SOCKETS, SCOPE_SIGNALS] = [1, 2];

/** The first version of Landlock that controls each of these. */
export const SINCE = { refer: 2, truncate: 3, ioctl: 5, scopes: 6, sockets: 9 };

const WRITE = ~(MAKE_CHAR | MAKE_BLOCK | IOCTL_DEV | RESOLVE_UNIX);
const RIGHTS: Record<Grant["access"], number> = {
  list: READ_DIR,
  read: EXECUTE | READ_FILE | READ_DIR,
  device: READ_FILE | WRITE_FILE | TRUNCATE | IOCTL_DEV,
  write: WRITE,
  connect: RESOLVE_UNIX,
};

/** The kernel's Landlock version, or 0 where it is missing, switched off or filtered out. */
export function landlockVersion(): number {
  return Math.max(0, attempt("landlock_create_ruleset", 0, 0, 1));
}

/** From now on this thread, and all that it starts, reaches only the abstract sockets that they made themselves. */
export function scopeAbstractSockets(): void {
  if (landlockVersion() >= SINCE.scopes) enforce(createRuleset(0, SCOPE_ABSTRACT_SOCKETS));
}

/** Confines this thread to `grants`, with all that Landlock `version` can control. */
export function restrict(grants: Grant[], version: number): void {
  const since = (first: number, rights: number): number => version >= first ? rights : 0;
  const handled = (REFER - 1) | since(SINCE.refer, REFER) | since(SINCE.truncate, TRUNCATE) |
    since(SINCE.ioctl, IOCTL_DEV) | since(SINCE.sockets, RESOLVE_UNIX);
  const ruleset = createRuleset(handled, since(SINCE.scopes, SCOPE_ABSTRACT_SOCKETS | SCOPE_SIGNALS));
  for (const { path, access } of grants) allow(ruleset, path, RIGHTS[access] & handled);
  enforce(ruleset);
}

function createRuleset(handled: number, scoped: number): number {
  return demand("landlock_create_ruleset", BigUint64Array.of(BigInt(handled), 0n, BigInt(scoped)), 24, 0);
}

/** A path that is gone, or that has become a link since it was resolved, is granted nothing. */
function allow(ruleset: number, path: string, rights: number): void {
  const [O_PATH, RESOLVE_NO_SYMLINKS, PATH_BENEATH] = [0o10000000, 4n, 1];
  const how = BigUint64Array.of(BigInt(O_PATH | O_CLOEXEC), 0n, RESOLVE_NO_SYMLINKS);
  const descriptor = attempt("openat2", AT_FDCWD, cString(path), how, how.byteLength);
  if (descriptor < 0) return;
  const add = (allowed: number): number =>
    attempt("landlock_add_rule", ruleset, PATH_BENEATH, Uint32Array.of(allowed, 0, descriptor), 0);
  // A file takes only the rights that apply to files.
  if (add(rights) < 0) add(rights & FILE_RIGHTS);
  attempt("close", descriptor);
}

function enforce(ruleset: number): void {
  const PR_SET_NO_NEW_PRIVS = 38;
  demand("prctl", PR_SET_NO_NEW_PRIVS, 1);
  demand("landlock_restrict_self", ruleset, 0);
  attempt("close", ruleset);
}
