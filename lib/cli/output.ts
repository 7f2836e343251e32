import process from "node:process";
import { styleText } from "node:util";
import { hasCode } from "../base/errors.ts";
import { EXIT } from "./exit_codes.ts";

/** Writes the result. Nothing else belongs on stdout. */
export function print(content: string | Uint8Array): void {
  process.stdout.write(content);
}

export function printJson(value: unknown, indent = 2): void {
  // JSON.stringify leaves C1 controls as they are, and a terminal obeys some of them.
  const escape = (character: string): string => `\\u00${character.charCodeAt(0).toString(16)}`;
  print(`${JSON.stringify(value, null, indent).replaceAll(/[\x7f-\x9f]/g, escape)}\n`);
}

/** Writes a line of progress or diagnostics. Pass text from elsewhere through `printable` first. */
export function note(line: string): void {
  process.stderr.write(`${line}\n`);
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

/** Text that a terminal shows and does not obey: controls and direction overrides are spelled out as `\u{1b}`. */
export function printable(text: string): string {
  return text.replaceAll("\r\n", "\n").replaceAll(
    /[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu,
    (character) => `\\u{${character.codePointAt(0)!.toString(16)}}`,
  );
}

/** Keeps a failed write from crashing the run. A result that could not be written makes the exit code non-zero. */
export function watchOutput(): () => number | undefined {
  let code: number | undefined;
  process.stderr.on("error", () => {/* There is nowhere left to report it. */});
  process.stdout.on("error", (error) => {
    if (code === undefined && !hasCode(error, "EPIPE")) complain(`Cannot write the result: ${error.message}`);
    code ??= hasCode(error, "EPIPE") ? EXIT.brokenPipe : EXIT.failed;
  });
  return () => code;
}

/** Resolves when all that was written has left the process: an exit before then would cut a long result short. */
export async function flushOutput(): Promise<void> {
  await Promise.all([process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write("", done))));
}
