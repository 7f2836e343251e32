// Bun sizes its heap by the machine's memory, and would let the dead text of flooding agents take a batch past 200 MB.
import process from "node:process";
import { MIB } from "../base/text.ts";

const CHECK_EVERY_MS = 20;
const AIMED_BYTES = 128 * MIB;
const MIN_GROWTH_BYTES = 2 * MIB;
const MAX_GARBAGE_BYTES = 8 * MIB;

const { Bun } = globalThis as { Bun?: { gc(atOnce: boolean): void } };

/** Collects whenever the process has grown, and the sooner the larger it is, until it is disposed of. */
export function collectOnGrowth(): Disposable {
  let floor = Infinity;
  const timer = Bun && setInterval(() => {
    const size = process.memoryUsage.rss();
    floor = Math.min(floor, size);
    if (size - floor < Math.max(MIN_GROWTH_BYTES, (AIMED_BYTES - floor) / 2)) return;
    Bun.gc(true);
    floor = process.memoryUsage.rss();
  }, CHECK_EVERY_MS);
  return { [Symbol.dispose]: () => clearInterval(timer) };
}

/** For a loop that gives no timer a turn: call the result with the size of each thing that is no longer needed. */
export function garbageCounter(): (bytes: number) => void {
  let total = 0;
  return (bytes) => {
    total += bytes;
    if (total < MAX_GARBAGE_BYTES) return;
    total = 0;
    Bun?.gc(true);
  };
}
