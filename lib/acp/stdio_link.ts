import type { Buffer } from "node:buffer";
import { Failure } from "../base/errors.ts";
import { Tail } from "../base/tail.ts";
import { settlesWithin } from "../base/waiting.ts";
import type { Child } from "../sandbox/process.ts";
import { MAX_MESSAGE_BYTES, MAX_UNREAD_BYTES, messageTooLarge, STDERR_TAIL_BYTES } from "./limits.ts";
import { LineSplitter } from "./lines.ts";
import type { Link, Message, Receiver } from "./link.ts";

const TERM_GRACE_MS = 1000;
/** How long the exit and the end of the pipes may lag each other: a grandchild can hold a pipe open for ever. */
const EXIT_LAG_MS = 500;

/** ACP over a child's stdin and stdout, one message a line. */
export class StdioLink implements Link {
  readonly #child: Child;
  readonly #stderr = new Tail(STDERR_TAIL_BYTES);
  readonly #stderrEnded: Promise<void>;
  #receiver?: Receiver;
  #unreadBytes = 0;
  #heldBack?: Promise<void>;

  /** Call `listen` in the same tick: a runtime may discard the unread output of a child that has exited. */
  constructor(child: Child) {
    this.#child = child;
    this.#stderrEnded = new Promise((ended) => child.stderr.on("end", ended).on("error", ended));
    child.stderr.on("data", (chunk: Buffer) => this.#stderr.add(chunk));
  }

  listen(receiver: Receiver): void {
    this.#receiver = receiver;
    const { stdout } = this.#child;
    const splitter = new LineSplitter(MAX_MESSAGE_BYTES);
    stdout.on("data", (chunk: Buffer) => {
      if (!this.#receiver) return;
      const lines = splitter.push(chunk);
      if (lines) return this.#deliver(lines);
      this.#end(messageTooLarge());
    });
    const stdoutEnded = new Promise<void>((ended) => stdout.on("end", ended).on("error", ended));
    this.#untilGone(stdoutEnded).then((how) => {
      this.#deliver([splitter.rest()]);
      const stderr = this.#stderr.text().trim();
      this.#end(new Failure("agent_crashed", `The agent ${how}${stderr && `. The end of its stderr:\n${stderr}`}`));
    });
  }

  send(message: Message): void {
    if (this.#child.stdin.writableEnded) return;
    if (this.#unreadBytes > MAX_UNREAD_BYTES) {
      return this.#end(new Failure("protocol_error", "The agent keeps sending requests without reading the replies"));
    }
    const line = `${JSON.stringify(message)}\n`;
    this.#unreadBytes += line.length;
    this.#child.stdin.write(line, () => this.#unreadBytes -= line.length);
  }

  endInput(): void {
    this.#child.stdin.end();
  }

  async stop(): Promise<void> {
    this.#child.kill("SIGTERM");
    await settlesWithin(this.#child.exited, TERM_GRACE_MS);
  }

  #deliver(lines: string[]): void {
    let wait: Promise<void> | undefined;
    for (const line of lines) {
      const message = parseMessage(line);
      if (message) wait = this.#receiver?.message(message) ?? wait;
      else if (line.trim()) this.#receiver?.log(line);
    }
    if (!wait) return;
    this.#child.stdout.pause();
    this.#heldBack = wait.then(() => {
      this.#heldBack = undefined;
      this.#child.stdout.resume();
    });
  }

  async #untilGone(stdoutEnded: Promise<void>): Promise<string> {
    const { exited } = this.#child;
    await Promise.race([exited, stdoutEnded]);
    const gone = Promise.all([exited, stdoutEnded, this.#stderrEnded]);
    while (!await settlesWithin(gone, EXIT_LAG_MS) && this.#heldBack) await this.#heldBack;
    const exit = await Promise.race([exited, undefined]);
    if (!exit) return "closed its stdout";
    return exit.signal ? `was ended by ${exit.signal}` : `exited with status ${exit.exitCode}`;
  }

  #end(failure: Failure): void {
    this.#receiver?.end(failure);
    this.#receiver = undefined;
  }
}

/** A JSON-RPC message, or `undefined` for a log line, which may be JSON too. */
function parseMessage(line: string): Message | undefined {
  // Trimming also drops a byte-order mark.
  const text = line.trimStart();
  if (!text.startsWith("{")) return undefined;
  try {
    const value: Message = JSON.parse(text);
    return value.jsonrpc === "2.0" ? value : undefined;
  } catch {
    return undefined;
  }
}
