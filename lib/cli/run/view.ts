import type { LoopEvent } from "../../loop/events.ts";
import type { TaskView } from "../acp/view.ts";
import { paint, printable } from "../output.ts";

/** Shows a run as a delegated task is shown, with the steps of its subtasks among its own. */
export function showInRun(view: TaskView, event: LoopEvent, prefix = "", observe = ""): void {
  if (event.type === "subtask") return showInRun(view, event.event, `${prefix}${event.agent} › `, event.observe);
  if (!prefix || event.type === "denied" || event.type === "fetch") view.show(event);
  else if (event.type === "tool_call") view.show({ ...event, title: prefix + (event.title || event.kind) });
  else if (event.type === "notice") view.show({ ...event, message: prefix + event.message });
  else if (event.type === "end" && event.envelope.error) {
    view.show({ type: "notice", message: prefix + event.envelope.error });
  } else if (event.type === "tool_output" && observe === "long_shell") {
    view.screen.line(paint("dim", printable(event.text).trimEnd().replaceAll(/^/gm, "  ")));
  }
}
