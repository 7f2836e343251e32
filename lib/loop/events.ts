import type { FetchEvent } from "../broker/broker.ts";
import type { RunEvent } from "../task/events.ts";

/** All that the parent loop reports, already redacted. */
export type LoopEvent =
  | RunEvent
  | FetchEvent
  /** What a task that `spawn` or `acp_spawn` started reports. `observe` is its `observe_profile`. */
  | { type: "subtask"; task_id: string; agent: string; observe: string; event: LoopEvent };

export type EmitLoopEvent = (event: LoopEvent) => void;

/** The event itself, from however deep a subtask. */
export function innermost(event: LoopEvent): Exclude<LoopEvent, { type: "subtask" }> {
  return event.type === "subtask" ? innermost(event.event) : event;
}
