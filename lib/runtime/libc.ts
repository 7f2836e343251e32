import { IS_BUN, IS_DENO, IS_MAC } from "./host.ts";

/** A C function's argument: an integer, or memory that is passed by address. */
export type Word = number | bigint | ArrayBufferView;

export interface Libc<Name extends string> {
  /** Calls a function that returns an `int`. A failure gives the negated `errno`. */
  call(name: Name, ...args: Word[]): number;
  addressOf(memory: ArrayBufferView): bigint;
}

type Functions = Record<string, (...args: bigint[]) => number | bigint>;

interface Foreign {
  functions: Functions;
  addressOf(memory: ArrayBufferView): bigint;
  intAt(address: bigint): number;
}

interface BunFfi {
  dlopen(library: string, symbols: unknown): { symbols: Functions };
  ptr(memory: ArrayBufferView): number;
  read: { i32(address: number): number };
}

interface NodeFfi {
  dlopen(library: string, symbols: unknown): { functions: Functions };
  getRawPointer(memory: ArrayBufferView): bigint;
  getInt32(address: bigint): number;
}

const [LIBRARY, ERRNO] = IS_MAC ? ["libSystem.B.dylib", "__error"] : ["libc.so.6", "__errno_location"];
/** Every function is declared with this many integers. One that takes fewer ignores the rest. */
const ARITY = 7;
/** A compiler sees no use of memory once its address is taken, and may let it be collected before C reads it. */
const inUse = new Set<object>();

/** Binds the named functions of the C library. On Deno this needs `--allow-ffi`. */
export function openLibc<Name extends string>(...names: Name[]): Libc<Name> {
  const { functions, addressOf, intAt } = (IS_DENO ? openOnDeno : IS_BUN ? openOnBun : openOnNode)([...names, ERRNO]);
  const zeros = Array<bigint>(ARITY).fill(0n);
  const errno = BigInt(functions[ERRNO]!(...zeros));
  return {
    addressOf,
    call(name, ...args) {
      inUse.add(args);
      const words = args.map((arg) => typeof arg === "object" ? addressOf(arg) : BigInt(arg));
      const result = Number(BigInt.asIntN(32, BigInt(functions[name]!(...words, ...zeros.slice(words.length)))));
      inUse.delete(args);
      return result === -1 ? -intAt(errno) : result;
    },
  };
}

/** Text as C expects it. */
export function cString(text: string): Uint8Array {
  return pinned(new TextEncoder().encode(`${text}\0`));
}

/** A small typed array lives on the heap, where it may move, until its buffer is asked for. */
function pinned<View extends ArrayBufferView>(memory: View): View {
  void memory.buffer;
  return memory;
}

function openOnBun(names: string[]): Foreign {
  const ffi = globalThis.process.getBuiltinModule("bun:ffi") as BunFfi;
  const signature = { args: Array(ARITY).fill("i64"), returns: "i64" };
  return {
    functions: ffi.dlopen(LIBRARY, Object.fromEntries(names.map((name) => [name, signature]))).symbols,
    addressOf: (memory) => BigInt(ffi.ptr(pinned(memory))),
    intAt: (address) => ffi.read.i32(Number(address)),
  };
}

function openOnNode(names: string[]): Foreign {
  // Loading it warns that it is an experiment, on the stderr of the program that uses our library.
  const { emitWarning } = globalThis.process;
  globalThis.process.emitWarning = () => {};
  let ffi: NodeFfi;
  try {
    ffi = globalThis.process.getBuiltinModule("node:ffi") as NodeFfi;
  } finally {
    globalThis.process.emitWarning = emitWarning;
  }
  const signature = { arguments: Array(ARITY).fill("i64"), return: "i64" };
  // A library that is collected is closed, and its functions with it.
  const library = ffi.dlopen(LIBRARY, Object.fromEntries(names.map((name) => [name, signature])));
  inUse.add(library);
  return {
    functions: library.functions,
    addressOf: (memory) => ffi.getRawPointer(pinned(memory)),
    intAt: (address) => ffi.getInt32(address),
  };
}

function openOnDeno(names: string[]): Foreign {
  const signature = { parameters: Array<"i64">(ARITY).fill("i64"), result: "i64" } as const;
  return {
    functions: Deno.dlopen(LIBRARY, Object.fromEntries(names.map((name) => [name, signature]))).symbols,
    addressOf: (memory) => Deno.UnsafePointer.value(Deno.UnsafePointer.of(pinned(memory) as Uint8Array<ArrayBuffer>)),
    intAt: (address) => new Deno.UnsafePointerView(Deno.UnsafePointer.create(address)!).getInt32(),
  };
}
