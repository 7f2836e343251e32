import { formatDuration } from "../../base/duration.ts";
import type { Result } from "../../batch/result.ts";
import type { BatchTask } from "../../batch/task.ts";
import type { RunEvent } from "../../task/events.ts";
import { formatChanges } from "../acp/view.ts";
import { paint, printable } from "../output.ts";
import { Screen } from "../screen.ts";
import { oneLine } from "../table.ts";

const MAX_LINE_LENGTH = 300;
const MAX_NAMES_SHOWN = 8;

const brief = (text: string): string => oneLine(text.slice(0, MAX_LINE_LENGTH));

/** A line for each result on stderr. At a terminal, a live line under them has the counts and the running tasks. */
export class Progress {
  readonly screen = new Screen();
  readonly #running = new Set<BatchTask>();
  readonly #notices = new Set<string>();
  #total = 0;
  #finished = 0;
  #failed = 0;

  begin(tasks: BatchTask[], doneBefore: number): void {
    [this.#total, this.#finished] = [tasks.length + doneBefore, doneBefore];
    if (doneBefore) this.note(`Resuming: ${doneBefore} of ${this.#total} are already done`);
    for (const grant of new Set(tasks.flatMap((task) => task.plan.widenings))) {
      this.note(`The task file grants ${grant}`);
    }
    if (tasks.some(({ id, lane }, index) => id === tasks[index + 1]?.id && lane === tasks[index + 1]?.lane)) {
      this.note("The agents take turns in one folder, so each sees the changes of those before it");
    }
    this.screen.begin(this.#status());
  }

  note(message: string): void {
    this.screen.line(`${paint("yellow", "note:")} ${printable(message)}`);
  }

  show(task: BatchTask, event: RunEvent): void {
    const detail = (text: string): void => this.screen.line(paint("dim", `${brief(task.label)}: ${brief(text)}`));
    const showsTools = task.plan.asked.observeProfile === "long_shell";
    switch (event.type) {
      case "start":
        this.#running.add(task);
        return this.screen.relabel(this.#status());
      case "notice":
        // A warning about a skill would come again with every task.
        if (this.#notices.has(event.message)) return;
        this.#notices.add(event.message);
        return this.note(`${task.label}: ${event.message}`);
      case "tool_call":
        return showsTools && event.started ? detail(event.title || event.kind) : undefined;
      case "tool_output":
      case "log":
        return showsTools ? event.text.trimEnd().split("\n").forEach(detail) : undefined;
    }
  }

  finish(task: BatchTask, { status, error, error_code, duration_ms, denied, worktree }: Result): void {
    this.#running.delete(task);
    this.#finished++;
    if (status !== "done") this.#failed++;
    const facts = [
      formatDuration(duration_ms),
      worktree && formatChanges(worktree),
      denied.length > 0 && `${denied.length} refused`,
      error && `${brief(error)} [${error_code}]`,
    ];
    const mark = paint(status === "done" ? "green" : "red", status);
    this.screen.line(
      `[${this.#finished}/${this.#total}] ${mark} ${brief(task.label)}: ${facts.filter(Boolean).join(", ")}`,
    );
    this.screen.relabel(this.#status());
  }

  #status(): string {
    const names = [...this.#running].slice(0, MAX_NAMES_SHOWN).map((task) => brief(task.label)).join(", ");
    return `${this.#finished}/${this.#total} · ${this.#failed} failed · ${this.#running.size} running${
      names && `: ${names}`
    }`;
  }
}
