import { Failure, quote } from "../base/errors.ts";
import { realPath } from "../base/paths.ts";
import type { RunEvent } from "../task/events.ts";
import { EventsFile } from "../task/events_file.ts";
import type { Batch } from "./schema.ts";
import type { BatchTask } from "./task.ts";

/** `--events` gets the events of all tasks, and a task's own `events` those of its last attempt. */
export class BatchEvents {
  readonly #shared?: EventsFile;
  readonly #own = new Map<BatchTask, EventsFile>();

  constructor({ events, resume }: Batch) {
    if (events) this.#shared = new EventsFile(events, resume);
  }

  write(task: BatchTask, event: RunEvent): void {
    this.#shared?.write({ ...event, batch_id: task.id, agent: task.plan.agent });
    if (!task.events) return;
    if (event.type === "start") {
      // An agent may have put a link there since the file was checked.
      if (realPath(task.events) !== task.events) {
        throw new Failure("write_failed", `Cannot write events to ${quote(task.events)}: it has become a link`);
      }
      this.#own.set(task, new EventsFile(task.events));
    }
    const file = this.#own.get(task);
    file?.write(event);
    if (event.type !== "end") return;
    this.#own.delete(task);
    file?.close();
  }

  [Symbol.dispose](): void {
    this.#shared?.close();
  }
}
