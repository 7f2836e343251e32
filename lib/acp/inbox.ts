import type { AnyMessage } from "@agentclientprotocol/sdk";
import type { Failure } from "../base/errors.ts";
import type { Link, Message } from "./link.ts";

const MAX_QUEUED_MESSAGES = 256;
/** The queue fails only once the SDK has stopped reading, and then nobody waits for a message. */
const unread = (): void => {};

export interface InboxHandlers {
  /** The `params` of a `session/update`. */
  update(params: unknown): void;
  log(line: string): void;
  /** Any sign of life. */
  activity(): void;
}

/**
 * Sorts what the agent sends. Updates are handled at once and in order, ahead of the SDK, which is slow with them and
 * drops the kinds that it does not know. Requests and replies wait in `readable` for the SDK, and nothing else reaches
 * it, because it would report the rest on the console.
 */
export class Inbox {
  readonly readable: ReadableStream<AnyMessage>;
  /** Resolves when the agent will send no more. */
  readonly ended: Promise<void>;
  /** Why it will not. */
  failure?: Failure;
  readonly #awaited = new Set<unknown>();

  constructor(link: Link, handlers: InboxHandlers) {
    const { readable, writable } = new TransformStream<AnyMessage>({}, { highWaterMark: MAX_QUEUED_MESSAGES });
    const queue = writable.getWriter();
    this.readable = readable;
    this.ended = new Promise((ended) =>
      link.listen({
        log: handlers.log,
        message: (message) => {
          handlers.activity();
          if (message.method === "session/update" && message.id === undefined) {
            return void handlers.update(message.params);
          }
          if (!this.#isForSdk(message)) return undefined;
          queue.write(message as AnyMessage).catch(unread);
          return queue.desiredSize! > 0 ? undefined : queue.ready.catch(unread);
        },
        end: (failure) => {
          this.failure = failure;
          queue.close().catch(unread);
          ended();
        },
      })
    );
  }

  /** Notes a message of ours, so that the reply to it is let through. */
  sent(message: Message): void {
    if (message.method !== undefined && message.id !== undefined) this.#awaited.add(message.id);
  }

  #isForSdk({ id, method }: Message): boolean {
    if (method === undefined) return this.#awaited.delete(id);
    return id !== undefined || method === "$/cancel_request";
  }
}
