import { formatDuration } from "../base/duration.ts";
import { Failure, messageOf } from "../base/errors.ts";

/** Aborts `signal` with the `Failure` that ends a task early: a deadline, a stall, or a cancellation. */
export class Watchdog {
  readonly #controller = new AbortController();
  readonly signal: AbortSignal = this.#controller.signal;
  readonly #outer?: AbortSignal;
  #deadline?: ReturnType<typeof setTimeout>;
  #idleCheck?: ReturnType<typeof setTimeout>;
  #lastActivity = 0;
  #waitsForUser = 0;

  constructor(timeoutMs: number, outer?: AbortSignal) {
    this.#outer = outer;
    if (outer?.aborted) this.#cancel();
    outer?.addEventListener("abort", this.#cancel);
    if (timeoutMs === 0) return;
    const message = `The task did not finish within ${formatDuration(timeoutMs)}: raise --timeout if it needs longer`;
    this.#deadline = setTimeout(() => this.abort(new Failure("timeout", message)), timeoutMs);
  }

  /** From now on, this long a silence ends the task. */
  watchForStall(idleTimeoutMs: number): void {
    if (idleTimeoutMs === 0) return;
    const check = (): void => {
      if (this.#waitsForUser > 0) this.touch();
      const left = this.#lastActivity + idleTimeoutMs - performance.now();
      if (left > 0) this.#idleCheck = setTimeout(check, left);
      else this.abort(new Failure("idle_timeout", `The agent sent nothing for ${formatDuration(idleTimeoutMs)}`));
    };
    this.touch();
    check();
  }

  touch(): void {
    this.#lastActivity = performance.now();
  }

  /** An agent that waits for a person's answer has not stalled. */
  async excuse<T>(waiting: Promise<T>): Promise<T> {
    this.#waitsForUser++;
    try {
      return await waiting;
    } finally {
      this.#waitsForUser--;
      this.touch();
    }
  }

  abort(failure: unknown): void {
    this.#controller.abort(failure);
  }

  stop(): void {
    clearTimeout(this.#deadline);
    clearTimeout(this.#idleCheck);
    this.#outer?.removeEventListener("abort", this.#cancel);
  }

  readonly #cancel = (): void => {
    const reason: unknown = this.#outer?.reason;
    this.abort(reason instanceof Failure ? reason : new Failure("cancelled", `Cancelled: ${messageOf(reason)}`));
  };
}
