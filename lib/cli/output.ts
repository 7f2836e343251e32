import process from "node:process";
import type { Readable } from "node:stream";
import { styleText } from "node:util";
import { Failure, hasCode, Interrupted, messageOf } from "../base/errors.ts";
import { printable, printableJson } from "../base/printable.ts";

export { printable };

/** The latest write to each stream. A stream finishes its writes in order. */
const writes = new Map<NodeJS.WriteStream, Promise<void>>();
const stdoutFailure = new AbortController();

/** Aborts when the result cannot be written, as on a closed pipe or a full disk. */
export const outputFailed: AbortSignal = stdoutFailure.signal;

function write(stream: NodeJS.WriteStream, content: string | Uint8Array): void {
  if (!writes.has(stream)) stream.on("error", () => {/* The write's own callback hears of it. */});
  const written = new Promise((done, fail) => stream.write(content, (error) => error ? fail(error) : done(undefined)));
  writes.set(
    stream,
    written.then(() => {}, (error) => stream === process.stdout ? stdoutFailure.abort(writeFailure(error)) : undefined),
  );
}

function writeFailure(cause: unknown): Failure {
  return hasCode(cause, "EPIPE", "ECONNRESET")
    ? new Interrupted("SIGPIPE")
    : new Failure("write_failed", `Cannot write the result: ${messageOf(cause)}`, { cause });
}

/** Writes the result. Nothing else belongs on stdout. */
export function print(content: string | Uint8Array): void {
  if (content.length > 0 && !outputFailed.aborted) write(process.stdout, content);
}

/** Passes on another program's output as it is, no faster than it is read. */
export function relay(source: Readable, stream: NodeJS.WriteStream): void {
  source.on("data", (chunk: Uint8Array) => {
    write(stream, chunk);
    source.pause();
    writes.get(stream)!.then(() => source.resume());
  });
}

export function printJson(value: unknown, indent = 2): void {
  print(printableJson(value, indent));
}

/** Writes a line of progress or diagnostics. Pass text from elsewhere through `printable` first. */
export function note(line: string): void {
  draw(`${line}\n`);
}

/** Writes to stderr with no newline, for a line that is drawn again and again. */
export function draw(text: string): void {
  write(process.stderr, text);
}

export function warn(message: string): void {
  note(`${paint("yellow", "warning:")} ${printable(message)}`);
}

export function complain(message: string): void {
  note(`${paint("red", "error:")} ${printable(message)}`);
}

/** Colours text if it goes to a terminal and `NO_COLOR` is not set. */
export function paint(
  style: Parameters<typeof styleText>[0],
  text: string,
  stream: NodeJS.WriteStream = process.stderr,
): string {
  return stream.isTTY && !process.env.NO_COLOR ? styleText(style, text, { validateStream: false }) : text;
}

/** Resolves when all that was written has left the process: an exit before then would cut a long result short. */
export async function flushOutput(): Promise<void> {
  await Promise.all(writes.values());
}
