const SHORT_RUN_MS = 120;

const { Bun } = globalThis as { Bun?: { unsafe: { setJITPolicy(scale: number): void } } };

/** The binary is built to start with its JIT held back. A run that lasts gets the usual one. */
export function releaseJitLater(): void {
  if (Bun) setTimeout(() => Bun.unsafe.setJITPolicy(1), SHORT_RUN_MS);
}
