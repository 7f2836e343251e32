// The Linux system calls that no runtime offers. Everything here goes through FFI, so Deno need grant nothing else.
import { IS_ARM } from "../../runtime/host.ts";
import { cString, openLibc, type Word } from "../../runtime/libc.ts";

/** Numbers on x86-64 and on arm64, which has no plain `chmod`, `open` or `mknod`. */
const NUMBERS = {
  read: [0, 63],
  write: [1, 64],
  open: [2, -1],
  close: [3, 57],
  rt_sigaction: [13, 134],
  rt_sigprocmask: [14, 135],
  ioctl: [16, 29],
  pwrite64: [18, 68],
  getpid: [39, 172],
  socket: [41, 198],
  socketpair: [53, 199],
  execve: [59, 221],
  wait4: [61, 260],
  kill: [62, 129],
  fcntl: [72, 25],
  truncate: [76, 45],
  chdir: [80, 49],
  chmod: [90, -1],
  fchmod: [91, 52],
  setsid: [112, 157],
  capget: [125, 90],
  capset: [126, 91],
  prctl: [157, 167],
  mount: [165, 40],
  getdents64: [217, 61],
  add_key: [248, 217],
  request_key: [249, 218],
  keyctl: [250, 219],
  openat: [257, 56],
  fchmodat: [268, 53],
  ppoll: [271, 73],
  dup3: [292, 24],
  memfd_create: [319, 279],
  io_uring_setup: [425, 425],
  pidfd_open: [434, 434],
  close_range: [436, 436],
  openat2: [437, 437],
  mount_setattr: [442, 442],
  landlock_create_ruleset: [444, 444],
  landlock_add_rule: [445, 445],
  landlock_restrict_self: [446, 446],
  fchmodat2: [452, 452],
} as const;

export type SystemCall = keyof typeof NUMBERS;

export const AT_FDCWD = -100;
export const O_CLOEXEC = 0o2000000;
const EINTR = 4;

export const libc = openLibc("syscall");

export function numberOf(name: SystemCall): number {
  return NUMBERS[name][IS_ARM ? 1 : 0];
}

/** The call's result, or the negated `errno`. */
export function attempt(name: SystemCall, ...args: Word[]): number {
  return libc.call("syscall", numberOf(name), ...args);
}

export function demand(name: SystemCall, ...args: Word[]): number {
  const result = attempt(name, ...args);
  if (result < 0) throw new Error(`${name} failed with error ${-result}`);
  return result;
}

export function readAll(descriptor: number): string {
  const [buffer, decoder] = [new Uint8Array(65_536), new TextDecoder()];
  let text = "";
  for (let size; (size = attempt("read", descriptor, buffer, buffer.length)) > 0 || size === -EINTR;) {
    if (size > 0) text += decoder.decode(buffer.subarray(0, size), { stream: true });
  }
  return text;
}

export function writeText(descriptor: number, text: string): void {
  const bytes = cString(text);
  attempt("write", descriptor, bytes, bytes.length - 1);
}

/** A descriptor that reads as `text`, which never reaches a disk. */
export function fileInMemory(text: string): number {
  const MFD_CLOEXEC = 1;
  const [descriptor, bytes] = [demand("memfd_create", cString("options"), MFD_CLOEXEC), cString(text)];
  if (demand("pwrite64", descriptor, bytes, bytes.length - 1, 0) < bytes.length - 1) throw new Error("Out of memory");
  return descriptor;
}

/** A null-terminated array of C strings. One buffer holds the array and the strings, so that they live as long. */
export function cStrings(texts: string[]): Uint8Array {
  const strings = texts.map(cString);
  let offset = 8 * (strings.length + 1);
  const memory = new Uint8Array(strings.reduce((size, string) => size + string.length, offset));
  const [base, view] = [libc.addressOf(memory), new DataView(memory.buffer)];
  for (const [index, string] of strings.entries()) {
    view.setBigUint64(8 * index, base + BigInt(offset), true);
    memory.set(string, offset);
    offset += string.length;
  }
  return memory;
}

/** Bun and Node mark the descriptors that they inherit as close-on-exec. */
export function keepOnExec(descriptor: number): void {
  const F_SETFD = 2;
  attempt("fcntl", descriptor, F_SETFD, 0);
}

/** Replaces this process. The program gets the descriptors up to `lastDescriptor`, and default signal handling. */
export function execute(path: string, argv: string[], env: Record<string, string>, lastDescriptor: number): never {
  const [CLOSE_RANGE_CLOEXEC, SIG_SETMASK, SIGPIPE, SIGXFSZ] = [4, 2, 13, 25];
  if (attempt("close_range", lastDescriptor + 1, 0x7fffffff, CLOSE_RANGE_CLOEXEC) < 0) {
    for (let descriptor = lastDescriptor + 1; descriptor < 1024; descriptor++) attempt("fcntl", descriptor, 2, 1);
  }
  for (let descriptor = 0; descriptor <= lastDescriptor; descriptor++) keepOnExec(descriptor);
  for (const signal of [SIGPIPE, SIGXFSZ]) attempt("rt_sigaction", signal, new BigUint64Array(4), 0, 8);
  attempt("rt_sigprocmask", SIG_SETMASK, new BigUint64Array(1), 0, 8);
  const variables = Object.entries(env).map(([name, value]) => `${name}=${value}`);
  const error = -attempt("execve", cString(path), cStrings(argv), cStrings(variables));
  const reason = { 2: "it or its interpreter is missing", 8: "it is not a program", 13: "permission denied" }[error];
  throw new Error(`Cannot run ${JSON.stringify(path)}: ${reason ?? `error ${error}`}`);
}
