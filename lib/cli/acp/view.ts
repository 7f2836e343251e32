import type { Usage } from "../../acp/events.ts";
import { formatDuration } from "../../base/duration.ts";
import { quote } from "../../base/errors.ts";
import type { ObserveProfile } from "../../config/choices.ts";
import { failureAmong } from "../../guard/undoing.ts";
import type { Denial } from "../../sandbox/sandbox.ts";
import type { Envelope } from "../../task/envelope.ts";
import type { RunEvent } from "../../task/events.ts";
import { complain, paint, print, printable } from "../output.ts";
import { Screen } from "../screen.ts";
import { AT_TERMINAL } from "../terminal.ts";

const MAX_LINE_LENGTH = 300;
const PLAN_MARKS: Record<string, string> = { completed: "[x]", in_progress: "[>]" };

export interface ViewOptions {
  observeProfile?: ObserveProfile;
  /** The caller prints the envelope, so nothing else may go to stdout. */
  json?: boolean;
}

/** Shows a task while it runs, and its answer. Off a terminal, only refusals and notices, unless more was asked for. */
export class TaskView {
  readonly screen = new Screen();
  readonly #json: boolean;
  readonly #showsProgress: boolean;
  readonly #showsOutput: boolean;
  readonly #streams: boolean;
  #agent = "";
  #hasStreamed = false;

  /** `isStructured`: the answer will be a JSON value, so the text around it is not the result. */
  constructor({ observeProfile = "default", json = false }: ViewOptions, isStructured = false) {
    this.#json = json;
    this.#showsOutput = observeProfile === "long_shell";
    this.#showsProgress = AT_TERMINAL.stderr || this.#showsOutput;
    this.#streams = AT_TERMINAL.stdout && !json && !isStructured && observeProfile !== "web_extract";
  }

  show(event: RunEvent): void {
    switch (event.type) {
      case "start":
        this.#agent = brief(event.agent);
        return this.screen.begin(this.#agent);
      case "text":
        this.#hasStreamed = this.#streams;
        return this.#streams ? this.screen.stream(printable(event.text)) : undefined;
      case "retract":
        return this.#retract();
      case "denied": {
        const why = brief(event.reason.split(`${quote(event.target)}: `).at(-1)!);
        return this.screen.line(`${paint("yellow", "refused:")} ${brief(`${event.action} ${event.target}`)} (${why})`);
      }
      case "notice":
        return this.screen.line(`${paint("yellow", "note:")} ${printable(event.message)}`);
      case "end":
        this.screen.end();
        return this.#conclude(event.envelope);
      default:
        if (this.#showsProgress) this.#progressLines(event).forEach((line) => this.screen.line(line));
    }
  }

  /** What a terminal has shown cannot be taken back. */
  #retract(): void {
    if (this.#hasStreamed) this.screen.line(paint("dim", "The model broke off; it starts that message again"));
    this.#hasStreamed = false;
  }

  /** For what is undone after the last envelope. Throws if a change could not be. */
  showUndone(denials: Denial[]): void {
    for (const denial of denials) this.show({ type: "denied", ...denial });
    const failure = failureAmong(denials);
    if (failure) throw failure;
  }

  #progressLines(event: RunEvent): string[] {
    switch (event.type) {
      case "prompt":
        return event.follow_up ? [paint("dim", "The answer does not fit the schema; asking once more")] : [];
      case "tool_call":
        return this.#toolCallLines(event.status, brief(event.title || event.kind), event.started);
      case "plan":
        return event.entries.map(({ status, content }) =>
          paint("cyan", `${PLAN_MARKS[status] ?? "[ ]"} ${brief(content)}`)
        );
      case "fetch":
        return [
          paint("dim", brief(`↗ ${event.method} ${event.url} ${event.status || event.error_code} ${event.profile}`)),
        ];
      case "tool_output":
      case "log":
        return this.#showsOutput
          ? printable(event.text).trimEnd().split("\n").map((line) => paint("dim", `  ${line}`))
          : [];
      default:
        return [];
    }
  }

  /** A call gets its line when it ends, by when its title is whole. Until then it stands in the status line. */
  #toolCallLines(status: string, title: string, started: boolean): string[] {
    const hasEnded = status === "failed" || status === "completed";
    this.screen.relabel(hasEnded ? this.#agent : `${this.#agent}: ${title}`);
    return hasEnded || (started && this.#showsOutput) ? [`${toolMark(status)} ${paint("dim", title)}`] : [];
  }

  #conclude(envelope: Envelope): void {
    const { output, output_kind, error, error_code, usage, duration_ms } = envelope;
    if (!this.#json && !this.#streams) {
      const answer = output_kind === "json" ? JSON.stringify(output, null, 2) : String(output);
      const shown = AT_TERMINAL.stdout ? printable(answer) : answer;
      if (shown) print(shown.endsWith("\n") ? shown : `${shown}\n`);
    }
    if (error) complain(`${error} [${error_code}]`);
    if (!AT_TERMINAL.stderr) return;
    const facts = [
      envelope.status,
      formatDuration(duration_ms),
      formatTokens(usage),
      formatCost(usage),
      envelope.sandbox && `sandbox: ${envelope.sandbox}`,
    ];
    this.screen.line(paint("dim", facts.filter(Boolean).join(" · ")));
  }
}

function toolMark(status: string): string {
  return status === "failed" ? paint("red", "✗") : status === "completed" ? paint("green", "✓") : paint("dim", "•");
}

function brief(text: string): string {
  const line = printable(text.slice(0, MAX_LINE_LENGTH).replaceAll(/\s+/g, " ").trim());
  return text.length > MAX_LINE_LENGTH ? `${line}…` : line;
}

export function formatTokens(
  { input_tokens = 0, output_tokens = 0, total_tokens = input_tokens + output_tokens }: Usage,
): string {
  return total_tokens ? `${total_tokens.toLocaleString("en-US")} tokens` : "";
}

export function formatChanges({ added, removed }: { added: number; removed: number }): string {
  return `+${added} -${removed}`;
}

export function formatCost({ cost }: Usage): string {
  return cost ? `${cost.amount.toFixed(4)} ${brief(cost.currency)}` : "";
}
