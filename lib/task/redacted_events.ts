import type { RedactingStream, Redactor } from "../broker/redactor.ts";
import type { RunEvent } from "./events.ts";

type Streamed = Extract<RunEvent, { type: "text" | "thought" | "tool_output" }>;

/** Passes one task's events on with no secret in them, not even one that is split over several. */
export function redactingEvents(redactor: Redactor, onEvent: (event: RunEvent) => void): (event: RunEvent) => void {
  const streams = new Map<string, { stream: RedactingStream; last: Streamed }>();
  const flush = (key: string): void => {
    const open = streams.get(key);
    const text = open?.stream.end();
    if (open && text) onEvent({ ...open.last, text });
    streams.delete(key);
  };
  return (event) => {
    if (event.type === "text" || event.type === "thought" || event.type === "tool_output") {
      const key = event.type === "tool_output" ? `tool ${event.id}` : event.type;
      const open = streams.get(key) ?? { stream: redactor.stream(), last: event };
      streams.set(key, open);
      open.last = event;
      const text = open.stream.push(event.text);
      return text ? onEvent(text === event.text ? event : { ...event, text }) : undefined;
    }
    if (event.type === "tool_call" && event.status === "completed") flush(`tool ${event.id}`);
    if (event.type === "retract") flush("text");
    if (event.type === "end") [...streams.keys()].forEach(flush);
    // The envelope is redacted as it is built.
    onEvent(event.type === "end" ? event : redactor.json(event));
  };
}
