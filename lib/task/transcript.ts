import { Buffer } from "node:buffer";
import type { Usage } from "../acp/events.ts";
import { Spool } from "../acp/spool.ts";
import { Failure } from "../base/errors.ts";
import { KIB, MIB } from "../base/text.ts";
import type { Redactor } from "../broker/redactor.ts";
import type { Denial } from "../sandbox/sandbox.ts";
import type { RunEvent } from "./events.ts";

export const MAX_TEXT_LENGTH = 16 * MIB;
const MAX_DENIALS = 1000;
const MAX_DENIAL_LENGTH = 4000;
/** A million small strings take several times the memory of their text, so they are spooled as they come. */
const MAX_RECENT_LENGTH = 16 * KIB;
export const SUMMED_USAGE = ["input_tokens", "output_tokens", "total_tokens", "cached_tokens"] as const;

/** What the events of one task add up to. */
export class Transcript {
  readonly usage: Usage = {};
  readonly denied: Denial[] = [];
  completedToolCalls = 0;
  readonly #onOverflow: (failure: Failure) => void;
  /** The text is what has been read, then what is spooled, then what is recent. */
  #read = "";
  readonly #spool = new Spool();
  #recent = "";
  #length = 0;
  #messageId?: string;
  #messageStart = 0;
  /** Where the last message that is not blank starts and ends. */
  #finalStart = 0;
  #finalEnd = 0;
  /** The same, before the current message. */
  #earlierFinal: [start: number, end: number] = [0, 0];
  /** An answer that did not fit stays only until the next begins. */
  #isSuperseded = false;

  constructor(onOverflow: (failure: Failure) => void) {
    this.#onOverflow = onOverflow;
  }

  get text(): string {
    this.#spoolRecent();
    this.#read += this.#spool.take();
    return this.#read + this.#recent;
  }

  /** The last message that is not blank, redacted. */
  finalMessage(redactor: Redactor): string {
    const [before, message] = [this.text.slice(0, this.#finalStart), this.text.slice(this.#finalStart, this.#finalEnd)];
    const stream = redactor.byValue.stream();
    const released = stream.push(before);
    const rest = stream.push(message) + stream.end();
    // What was held back of the earlier text is dropped again, unless it was the start of a secret.
    const heldBack = redactor.byValue.text(before).slice(released.length);
    return redactor.text(rest.startsWith(heldBack) ? rest.slice(heldBack.length) : rest);
  }

  add(event: RunEvent): void {
    switch (event.type) {
      case "text":
        return this.#addText(event.text, event.message_id);
      case "retract":
        this.#cutAt(this.#messageStart);
        [this.#finalStart, this.#finalEnd] = this.#earlierFinal;
        return;
      case "prompt":
        this.#isSuperseded = event.follow_up;
        return this.#startMessage();
      case "tool_call":
        if (event.started) this.#startMessage();
        if (event.status === "completed") this.completedToolCalls++;
        return;
      case "usage":
        return this.#addUsage(event.usage);
      case "denied": {
        const [target = "", reason = ""] = [event.target, event.reason].map((text) => text.slice(0, MAX_DENIAL_LENGTH));
        if (this.denied.length < MAX_DENIALS) this.denied.push({ action: event.action, target, reason });
      }
    }
  }

  #startMessage(): void {
    this.#messageStart = this.#length;
    this.#earlierFinal = [this.#finalStart, this.#finalEnd];
  }

  #cutAt(length: number): void {
    [this.#read, this.#recent, this.#length] = [this.text.slice(0, length), "", length];
  }

  #addText(text: string, messageId: string | undefined): void {
    if (this.#isSuperseded && text.trim()) {
      [this.#isSuperseded, this.#finalStart, this.#finalEnd] = [false, 0, 0];
      this.#cutAt(0);
      this.#startMessage();
    }
    const room = MAX_TEXT_LENGTH - this.#length;
    if (text.length > room) {
      this.#onOverflow(new Failure("truncated", `The agent's text passed the limit of ${MAX_TEXT_LENGTH} characters`));
    }
    if (room === 0) return;
    if (messageId !== undefined && messageId !== (this.#messageId ?? messageId)) this.#startMessage();
    this.#messageId = messageId ?? this.#messageId;
    const kept = text.length > room ? text.slice(0, room) : text;
    this.#length += kept.length;
    if (this.#finalStart !== this.#messageStart && kept.trim()) this.#finalStart = this.#messageStart;
    if (this.#finalStart === this.#messageStart) this.#finalEnd = this.#length;
    this.#recent += kept;
    if (this.#recent.length > MAX_RECENT_LENGTH) this.#spoolRecent();
  }

  #spoolRecent(): void {
    // UTF-8 cannot hold the first half of a character, whose second may be in the next piece.
    const end = this.#recent.length - Number(/[\ud800-\udbff]/.test(this.#recent.slice(-1)));
    this.#spool.add(Buffer.from(this.#recent.slice(0, end)));
    this.#recent = this.#recent.slice(end);
  }

  #addUsage(usage: Usage): void {
    const sums = SUMMED_USAGE.map((
      key,
    ) => [key, usage[key] === undefined ? undefined : usage[key] + (this.usage[key] ?? 0)]);
    const reported = [...Object.entries(usage), ...sums].filter(([, value]) => value !== undefined);
    Object.assign(this.usage, Object.fromEntries(reported));
  }
}
