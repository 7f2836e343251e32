import process from "node:process";
import { formatDuration } from "../base/duration.ts";
import { draw, note, paint, print } from "./output.ts";
import { AT_TERMINAL } from "./terminal.ts";

const FRAME_MS = 80;
const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const CLEAR_LINE = "\r\x1b[2K";
/** What one frame shows of a flood. A terminal would take longer to scroll through it than the agent to send it. */
const MAX_LINES_PER_FRAME = 200;

/** A line that wrapped could not be cleared again. */
const withoutWrapping = (line: string): string => `\x1b[?7l${line}\x1b[?7h`;

/** Shares a terminal between a streaming answer (stdout), lines of progress and a line of elapsed time (stderr). */
export class Screen {
  #label = "";
  #startedAt = 0;
  #ticker?: ReturnType<typeof setInterval>;
  #statusShown = false;
  #midLine = false;
  #text = "";
  #linesThisFrame = 0;
  #held?: (() => void)[];

  /** Shows `label` with the elapsed time, wherever the cursor is at the start of a line, until `end`. */
  begin(label: string): void {
    [this.#label, this.#startedAt] = [label, performance.now()];
    if (AT_TERMINAL.stderr || AT_TERMINAL.stdout) this.#ticker ??= setInterval(() => this.#frame(), FRAME_MS);
  }

  /** Changes the status line, and ends the answer's line so that it can be seen. */
  relabel(label: string): void {
    this.#label = label;
    if (!this.#held) this.#freshLine();
  }

  /** Part of the answer, already made printable. */
  stream(text: string): void {
    this.#text += text;
  }

  /** A line of progress, already made printable. */
  line(text: string): void {
    if (AT_TERMINAL.stderr && ++this.#linesThisFrame > MAX_LINES_PER_FRAME) return;
    if (this.#held) return void this.#held.push(() => this.line(text));
    this.#freshLine();
    note(text);
  }

  /** Leaves the terminal to `question` until it is answered. */
  async yieldTo<T>(question: () => Promise<T>): Promise<T> {
    this.#freshLine();
    const held: (() => void)[] = this.#held = [];
    try {
      return await question();
    } finally {
      [this.#held, this.#linesThisFrame] = [undefined, 0];
      for (const show of held) show();
    }
  }

  end(): void {
    clearInterval(this.#ticker);
    [this.#ticker, this.#linesThisFrame] = [undefined, 0];
    this.#freshLine();
  }

  #frame(): void {
    if (this.#held) return;
    this.#linesThisFrame = 0;
    this.#flushText();
    if (this.#midLine || !AT_TERMINAL.stderr || process.env.TERM === "dumb") return;
    const elapsed = performance.now() - this.#startedAt;
    const spinner = SPINNER[Math.floor(elapsed / FRAME_MS) % SPINNER.length];
    const status = `${spinner} ${formatDuration(Math.ceil(elapsed / 1000) * 1000)} ${this.#label}`;
    draw(CLEAR_LINE + withoutWrapping(paint("dim", status)));
    this.#statusShown = true;
  }

  #flushText(): void {
    if (!this.#text) return;
    this.#clearStatus();
    print(this.#text);
    this.#midLine = !this.#text.endsWith("\n");
    this.#text = "";
  }

  #freshLine(): void {
    this.#flushText();
    this.#clearStatus();
    if (this.#midLine) print("\n");
    this.#midLine = false;
  }

  #clearStatus(): void {
    if (this.#statusShown) draw(CLEAR_LINE);
    this.#statusShown = false;
  }
}
