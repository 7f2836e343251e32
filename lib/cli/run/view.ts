import type { LoopEvent } from "../../loop/events.ts";
import { TaskView } from "../acp/view.ts";
import { paint, printable } from "../output.ts";
import type { Screen } from "../screen.ts";

/** Shows a run as a delegated task is shown, with the steps of its subtasks among its own. */
export class RunView {
  readonly #view: TaskView;
  readonly screen: Screen;

  constructor(json: boolean) {
    this.#view = new TaskView({ json });
    this.screen = this.#view.screen;
  }

  show(event: LoopEvent): void {
    if (event.type === "subtask") this.#showSubtask(event, "");
    else this.#view.show(event);
  }

  #showSubtask({ agent, observe, event }: Extract<LoopEvent, { type: "subtask" }>, outer: string): void {
    const prefix = `${outer}${agent} › `;
    switch (event.type) {
      case "subtask":
        return this.#showSubtask(event, prefix);
      case "tool_call":
        return this.#view.show({ ...event, title: prefix + (event.title || event.kind) });
      case "notice":
        return this.#view.show({ ...event, message: prefix + event.message });
      case "denied":
      case "fetch":
        return this.#view.show(event);
      case "tool_output":
        if (observe === "long_shell") {
          this.screen.line(paint("dim", printable(event.text).trimEnd().replaceAll(/^/gm, "  ")));
        }
        return;
      case "end":
        if (event.envelope.error) this.#view.show({ type: "notice", message: prefix + event.envelope.error });
    }
  }
}
