import type { AgentEvent } from "../acp/events.ts";
import type { FetchEvent } from "../broker/broker.ts";
import type { Envelope } from "./envelope.ts";

/** The version of the lines that `--events` writes. */
export const EVENTS_VERSION = 1;

/** All that a run reports. The terminal view, `--events` and the envelope are built from these. */
export type RunEvent =
  | { type: "start"; version: typeof EVENTS_VERSION; task_id: string; agent: string }
  /** A prompt is sent: the task, or the follow-up after a schema mismatch. */
  | { type: "prompt"; follow_up: boolean }
  | AgentEvent
  | FetchEvent
  | { type: "end"; envelope: Envelope };
