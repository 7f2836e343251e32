import { cString } from "../../runtime/libc.ts";
import { AT_FDCWD, attempt, demand, execute, fileInMemory, readAll } from "./kernel.ts";
import { scopeAbstractSockets } from "./landlock.ts";
import { type BubblewrapOrder, OPTIONS_DESCRIPTOR, type SelfBind } from "./plan.ts";

/** Waits for an order and becomes bubblewrap. No order comes if we were started ahead of time for nothing. */
export function becomeBubblewrap(): void {
  const text = readAll(OPTIONS_DESCRIPTOR);
  if (!text) return;
  const { argv, options, selfBinds, isScoped }: BubblewrapOrder = JSON.parse(text);
  if (selfBinds) {
    selfBinds.forEach(bindOnItself);
    // Bubblewrap refuses to start with a capability, unless it is root's.
    const [PR_CAP_AMBIENT, CLEAR_ALL] = [47, 4];
    demand("prctl", PR_CAP_AMBIENT, CLEAR_ALL);
  }
  demand("dup3", fileInMemory(options), OPTIONS_DESCRIPTOR, 0);
  if (!isScoped) scopeAbstractSockets();
  execute(argv[0], argv, {}, OPTIONS_DESCRIPTOR);
}

function bindOnItself({ path, isReadOnly }: SelfBind): void {
  const [MS_BIND, MS_REC, AT_RECURSIVE, MOUNT_ATTR_RDONLY] = [0x1000, 0x4000, 0x8000, 1n];
  const [name, attributes] = [cString(path), BigUint64Array.of(MOUNT_ATTR_RDONLY, 0n, 0n, 0n)];
  let error = attempt("mount", name, name, 0, MS_BIND | MS_REC);
  if (isReadOnly) error ||= attempt("mount_setattr", AT_FDCWD, name, AT_RECURSIVE, attributes, attributes.byteLength);
  if (error) throw new Error(`Cannot protect ${JSON.stringify(path)}: mounting it failed with error ${-error}`);
}
