import process from "node:process";
import { createInterface } from "node:readline";
import { Interrupted, UsageError } from "../../base/errors.ts";
import { abortable } from "../../base/waiting.ts";
import type { Config } from "../../config/schema.ts";
import { contextOf } from "../../task/context.ts";
import { Conversation } from "../../task/conversation.ts";
import { EventsFile } from "../../task/events_file.ts";
import { checkTask, plan } from "../../task/plan/plan.ts";
import type { Task } from "../../task/schema.ts";
import { EXIT, exitCodeOfError, exitCodeOfErrorCode } from "../../base/exit_codes.ts";
import { interruption } from "../interruption.ts";
import { note, paint, printable, printJson } from "../output.ts";
import { GARBLED_STDIN } from "../stdin.ts";
import { AT_TERMINAL } from "../terminal.ts";
import { terminalAsker } from "./ask.ts";
import { TaskView } from "./view.ts";

const FAREWELLS = ["/exit", "/quit"];

/** `acp chat`. Resolves to the exit code: at a terminal that of a turn that ended the chat, in a script that of any. */
export async function chat(flags: Task, config: Config): Promise<number> {
  const context = await contextOf(config);
  const view = new TaskView(flags, Boolean(flags.outputSchema));
  const idle = await plan(flags, context);
  const events = flags.events ? new EventsFile(flags.events) : undefined;
  const atTerminal = AT_TERMINAL.stdin;
  const ended = interruption(atTerminal ? ["SIGTERM", "SIGHUP"] : undefined);
  let turn = new AbortController();
  if (atTerminal) {
    process.on("SIGINT", () => turn.abort(new Interrupted("SIGINT")));
    note(paint("dim", `Chatting with ${printable(idle.agent)}. Ctrl-C cancels a turn; Ctrl-D or /exit leaves.`));
  }
  let conversation: Conversation | undefined;
  let code: number = EXIT.done;
  try {
    for await (const task of atTerminal ? typedLines(ended) : pipedLines(ended)) {
      if (FAREWELLS.includes(task.trim())) break;
      if (!task.trim()) continue;
      checkTask(task);
      // The first task may name skills, and the agent's rights are fixed when it starts.
      conversation ??= new Conversation(await plan({ ...flags, task }, context), context, terminalAsker(view.screen));
      turn = new AbortController();
      const envelope = await conversation.say({ ...idle, asked: { task } }, {
        signal: AbortSignal.any([ended, turn.signal]),
        takesCommands: true,
        onEvent: (event) => (events?.write(event), view.show(event)),
      });
      if (flags.json) printJson(envelope, 0);
      if (!atTerminal) code ||= exitCodeOfErrorCode(envelope.error_code, ended);
      if (!conversation.isOver) continue;
      if (!atTerminal || conversation.hasBegun || !turn.signal.aborted) {
        return exitCodeOfErrorCode(envelope.error_code, ended) || EXIT.failed;
      }
      conversation = undefined;
    }
    return ended.aborted ? exitCodeOfError(ended.reason) : code;
  } finally {
    const undone = await conversation?.close() ?? [];
    events?.close();
    view.showUndone(undone);
  }
}

/** The terminal is let go during each turn, so that Ctrl-C is a signal and a permission question can be asked. */
async function* typedLines(signal: AbortSignal): AsyncGenerator<string> {
  let history: string[] = [];
  while (!signal.aborted) {
    const reader = createInterface({ input: process.stdin, output: process.stderr, prompt: "> ", history, signal });
    const lines: string[] = [];
    reader.on("history", (entries) => history = entries).on(
      "SIGINT",
      () => reader.write("", { ctrl: true, name: "u" }),
    );
    // The lines of a paste arrive together, and are one message.
    reader.on("line", (line) => lines.push(line) === 1 && setImmediate(() => reader.close()));
    reader.prompt();
    await new Promise((closed) => reader.once("close", closed));
    if (lines.length === 0) return note("");
    yield [...lines, reader.line].join("\n").trimEnd();
  }
}

async function* pipedLines(signal: AbortSignal): AsyncGenerator<string> {
  const lines = createInterface({ input: process.stdin, crlfDelay: Infinity })[Symbol.asyncIterator]();
  for (let next = await abortable(lines.next(), signal); !next.done; next = await abortable(lines.next(), signal)) {
    if (/[\0\ufffd]/.test(next.value)) throw new UsageError(GARBLED_STDIN);
    yield next.value.trim();
  }
}
