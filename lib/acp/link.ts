import type { Failure } from "../base/errors.ts";

export type Message = Record<string, unknown>;

export interface Receiver {
  /** May return a promise, to say that no more should be read until it resolves. */
  message(message: Message): Promise<void> | undefined;
  log(line: string): void;
  /** Called once, after the last message, with what to tell anyone who still waits for a reply. */
  end(failure: Failure): void;
}

/** A way to exchange JSON-RPC messages with an agent: a child's stdio, or a network connection. */
export interface Link {
  listen(receiver: Receiver): void;
  send(message: Message): void;
  /** Tells the agent that nothing more will come. Its messages are still read. */
  endInput(): void;
  /** Asks the agent to end, and gives it a moment. */
  stop(): Promise<void>;
}
