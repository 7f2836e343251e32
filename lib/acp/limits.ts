import { Failure } from "../base/errors.ts";
import { KIB, MIB } from "../base/text.ts";

export const MAX_MESSAGE_BYTES = 32 * MIB;
export const MAX_FILE_BYTES = 16 * MIB;
export const MAX_OPEN_TERMINALS = 64;
export const DEFAULT_TERMINAL_OUTPUT_BYTES = 256 * KIB;
export const MAX_TERMINAL_OUTPUT_BYTES = 4 * MIB;
/** Requests of the agent that wait for a terminal or a person. */
export const MAX_OPEN_REQUESTS = 1000;
/** Replies that the agent has not read. */
export const MAX_UNREAD_BYTES = 64 * MIB;
export const STDERR_TAIL_BYTES = 4 * KIB;

export function messageTooLarge(): Failure {
  return new Failure("protocol_error", `The agent sent a message of over ${MAX_MESSAGE_BYTES / MIB} MiB`);
}
