// Answers the stand-in. We open no path that it names: it reads and writes its files itself, inside its sandbox.
import { CommanderError } from "@commander-js/extra-typings";
import { Buffer } from "node:buffer";
import { hash, timingSafeEqual } from "node:crypto";
import { on } from "node:events";
import type { Socket } from "node:net";
import { resolve } from "node:path";
import { Failure, messageOf, quote } from "../../base/errors.ts";
import { EXIT, exitCodeOfError } from "../../base/exit_codes.ts";
import { printable } from "../../base/printable.ts";
import type { Capped } from "../../base/streams.ts";
import { MIB } from "../../base/text.ts";
import type { Broker } from "../../broker/broker.ts";
import { type Caller, runFetch } from "./command.ts";
import { fetchCommand } from "./flags.ts";
import { ENDINGS, type Step } from "./stand_in.ts";

const MAX_ARGUMENT_BYTES = 4 * MIB;

/** Runs one `mistermorph fetch`. Rejects if the connection breaks. */
export async function relayFetch(socket: Socket, token: string, broker: Broker): Promise<void> {
  const left = new AbortController();
  socket.on("close", () => left.abort(new Failure("cancelled", "Cancelled: the script has ended")));
  const chunks = on(socket.setEncoding("latin1"), "data", { signal: left.signal, highWaterMark: 16 });
  const tell = (step: Step, value: string | number, text = "", content: Uint8Array = Buffer.of()): void => {
    socket.write(`${step}\0${value}\0${text}\0`);
    socket.write(content);
  };
  const { body, truncated } = await receive(chunks, MAX_ARGUMENT_BYTES);
  const [given = "", output, cwd = "/", home = "/", ...args] = body.toString().split("\0").slice(0, -1);
  if (truncated || !timingSafeEqual(hash("sha256", given, "buffer"), hash("sha256", token, "buffer"))) {
    return void socket.destroy();
  }
  const absolute = (path: string): string => resolve(cwd, path.replace(/^~(?=\/|$)/, () => home));
  const written = async (path: string): Promise<void> => {
    if ((await receive(chunks, 0)).ending === ENDINGS.done) return;
    throw new Failure("denied", `Cannot write ${quote(path)}: it is no file that this sandbox can write`);
  };
  const stdout: Uint8Array[] = [];
  let stderr = "";
  const code = await runCommand(args, {
    broker: () => Promise.resolve(broker),
    signal: () => left.signal,
    isAtTerminal: output === "terminal",
    print: (content) => stdout.push(typeof content === "string" ? Buffer.from(content) : content),
    note: (line) => stderr += `${line}\n`,
    async read(path, maxBytes) {
      tell("read", path === "-" ? path : absolute(path));
      const { ending, ...content } = await receive(chunks, maxBytes);
      if (ending === ENDINGS.done) return content;
      throw new Error(ending === ENDINGS.missing ? "no such file" : "it is no file that this sandbox can read");
    },
    async target(path) {
      tell("check", absolute(path));
      await written(path);
      return absolute(path);
    },
    async save(file, content) {
      tell("save", file, String(content.length), content);
      await written(file);
    },
  });
  tell("end", code, stderr, Buffer.concat(stdout));
  socket.end();
}

/** Resolves to the exit code. */
async function runCommand(args: string[], caller: Caller): Promise<number> {
  try {
    await fetchCommand().exitOverride()
      .configureOutput({ writeOut: caller.print, writeErr: (text) => caller.note(text.trimEnd()) })
      .action((url, flags) => runFetch(url, flags, caller)).parseAsync(args, { from: "user" });
    return EXIT.done;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode && EXIT.usage;
    caller.note(`error: ${printable(messageOf(error))}`);
    return exitCodeOfError(error);
  }
}

/** The next message. What lies beyond `maxBytes` is read and dropped. */
async function receive(chunks: AsyncIterator<string[]>, maxBytes: number): Promise<Capped & { ending: string }> {
  let [text, ending] = ["", ""];
  while (!Object.values(ENDINGS).includes(ending)) {
    const [chunk] = (await chunks.next()).value;
    // Base64 takes four letters for three bytes, and a line break now and then.
    if (text.length <= 1.5 * maxBytes) text += chunk;
    ending = chunk.at(-1);
  }
  const body = Buffer.from(text.replace(/[.?!]$/, ""), "base64");
  return { body, truncated: body.length > maxBytes, ending };
}
