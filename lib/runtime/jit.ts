// A binary of bytecode starts with its JIT held back, since most runs end before compiling would pay.
const SHORT_RUN_MS = 120;

const { Bun } = globalThis as { Bun?: { unsafe: { setJITPolicy(scale: number): void } } };

/** For the start of work that is known to be heavy, during which no timer would fire. */
export function releaseJit(): void {
  Bun?.unsafe.setJITPolicy(1);
}

export function releaseJitLater(): void {
  if (Bun) setTimeout(releaseJit, SHORT_RUN_MS);
}
