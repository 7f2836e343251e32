// Refuses the system calls by which a program could do what this version of Landlock does not control.
import { IS_ARM } from "../../runtime/host.ts";
import { demand, libc, numberOf, type SystemCall } from "./kernel.ts";
import { SINCE } from "./landlock.ts";

type Instruction = [code: number, ifTrue: number, ifFalse: number, operand: number];

interface Refusal {
  call: SystemCall;
  /** Refused only where this argument, masked, has this value. */
  when?: [argument: number, mask: number, value: number];
  errno?: number;
}

const [LOAD, AND, IF_EQUAL, IF_AT_LEAST, RETURN] = [0x20, 0x54, 0x15, 0x35, 0x06];
const [ALLOW, FAIL] = [0x7fff0000, 0x50000];
const [EACCES, ENOSYS] = [13, 38];
const [AF_UNIX, SOCK_DGRAM, SOCK_RAW, S_ISUID, O_ACCMODE, O_TRUNC] = [1, 2, 3, 0o4000, 3, 0o1000];

function refusals(version: number): Refusal[] {
  const always: Refusal[] = [
    // Landlock does not see modes change, and root owns the system's programs.
    { call: "chmod", when: [1, S_ISUID, S_ISUID] },
    { call: "fchmod", when: [1, S_ISUID, S_ISUID] },
    { call: "fchmodat", when: [2, S_ISUID, S_ISUID] },
    { call: "fchmodat2", when: [2, S_ISUID, S_ISUID] },
    // The user's keyrings hold credentials, and io_uring would go around this filter.
    ...(["add_key", "request_key", "keyctl", "io_uring_setup"] as const).map((call) => ({ call, errno: ENOSYS })),
  ];
  const sockets: Refusal[] = [
    { call: "socket", when: [0, -1, AF_UNIX] },
    // One end of a datagram pair can still be aimed at any address.
    { call: "socketpair", when: [1, 0xf, SOCK_DGRAM] },
    { call: "socketpair", when: [1, 0xf, SOCK_RAW] },
  ];
  const truncation: Refusal[] = [
    { call: "truncate" },
    ...[O_TRUNC, O_TRUNC | O_ACCMODE].flatMap((flags): Refusal[] => [
      { call: "open", when: [1, O_ACCMODE | O_TRUNC, flags] },
      { call: "openat", when: [2, O_ACCMODE | O_TRUNC, flags] },
    ]),
    { call: "openat2", errno: ENOSYS },
  ];
  return [...always, ...version < SINCE.sockets ? sockets : [], ...version < SINCE.truncate ? truncation : []];
}

function compile({ call, when, errno = EACCES }: Refusal): Instruction[] {
  const test: Instruction[] = when
    ? [[LOAD, 0, 0, 16 + 8 * when[0]], [AND, 0, 0, when[1]], [IF_EQUAL, 0, 1, when[2]]]
    : [];
  return [[LOAD, 0, 0, 0], [IF_EQUAL, 0, test.length + 1, numberOf(call)], ...test, [RETURN, 0, 0, FAIL | errno]];
}

export function filterSystemCalls(version: number): void {
  const [PR_SET_SECCOMP, SECCOMP_MODE_FILTER, FIRST_X32_CALL] = [22, 2, 0x40000000];
  const program: Instruction[] = [
    // Another calling convention has other numbers, so none of its calls is let through.
    [LOAD, 0, 0, 4],
    [IF_EQUAL, 0, 2, IS_ARM ? 0xc00000b7 : 0xc000003e],
    [LOAD, 0, 0, 0],
    [IF_AT_LEAST, 0, 1, FIRST_X32_CALL],
    [RETURN, 0, 0, FAIL | ENOSYS],
    ...refusals(version).flatMap(compile),
    [RETURN, 0, 0, ALLOW],
  ];
  // The header (length, address) and the instructions share one buffer.
  const words = program.flatMap(([code, ifTrue, ifFalse, operand]) => [code | ifTrue << 16 | ifFalse << 24, operand]);
  const memory = Uint32Array.from([program.length, 0, 0, 0, ...words]);
  new DataView(memory.buffer).setBigUint64(8, libc.addressOf(memory) + 16n, true);
  demand("prctl", PR_SET_SECCOMP, SECCOMP_MODE_FILTER, memory);
}
