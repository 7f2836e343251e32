import { demand, execute, fileInMemory, readAll } from "./kernel.ts";
import { scopeAbstractSockets } from "./landlock.ts";
import { type BubblewrapOrder, OPTIONS_DESCRIPTOR } from "./plan.ts";

/** Waits for an order and becomes bubblewrap. No order comes if we were started ahead of time for nothing. */
export function becomeBubblewrap(): void {
  const text = readAll(OPTIONS_DESCRIPTOR);
  if (!text) return;
  const { argv, options }: BubblewrapOrder = JSON.parse(text);
  demand("dup3", fileInMemory(options), OPTIONS_DESCRIPTOR, 0);
  scopeAbstractSockets();
  execute(argv[0], argv, {}, OPTIONS_DESCRIPTOR);
}
