import type { CreateTerminalRequest, TerminalOutputResponse } from "@agentclientprotocol/sdk";
import { isAbsolute } from "node:path";
import { Failure, quote } from "../base/errors.ts";
import { Tail } from "../base/tail.ts";
import { settlesWithin } from "../base/waiting.ts";
import { checkAccess } from "../sandbox/policy.ts";
import { type Child, type Exit, findCommand, type Program } from "../sandbox/process.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { Emit } from "./events.ts";
import { DEFAULT_TERMINAL_OUTPUT_BYTES, MAX_OPEN_TERMINALS, MAX_TERMINAL_OUTPUT_BYTES } from "./limits.ts";

/** How long output may lag the exit: a background job can hold the pipes open for ever. */
const OUTPUT_LAG_MS = 200;

interface Terminal {
  child: Child;
  output: Tail;
  finished: Promise<Exit>;
  exit?: Exit;
}

/** The `terminal/*` methods. Commands run in the agent's own sandbox. */
export class Terminals {
  readonly #open = new Map<string, Terminal>();
  readonly #sandbox: Sandbox;
  readonly #emit: Emit;
  #starting = 0;
  #serial = 0;

  constructor(sandbox: Sandbox, emit: Emit) {
    this.#sandbox = sandbox;
    this.#emit = emit;
  }

  async create(request: CreateTerminalRequest): Promise<string> {
    if (this.#open.size + this.#starting >= MAX_OPEN_TERMINALS) {
      throw new Failure("denied", `Cannot open more than ${MAX_OPEN_TERMINALS} terminals: release one first`);
    }
    const { policy } = this.#sandbox;
    const cwd = request.cwd && request.cwd !== policy.cwd ? checkAccess(policy, request.cwd, "read") : policy.cwd;
    const env = Object.fromEntries((request.env ?? []).map(({ name, value }) => [name, value]));
    this.#starting++;
    const child = await this.#sandbox.start({ ...programOf(request), cwd, env }).finally(() => this.#starting--);
    const id = `term_${++this.#serial}`;
    const limit = Math.min(request.outputByteLimit ?? DEFAULT_TERMINAL_OUTPUT_BYTES, MAX_TERMINAL_OUTPUT_BYTES);
    this.#open.set(id, this.#watch(id, child, new Tail(Math.max(limit, 0))));
    return id;
  }

  output(id: string): TerminalOutputResponse {
    const { output, exit } = this.#get(id);
    return { output: output.text(), truncated: output.truncated, exitStatus: exit };
  }

  waitForExit(id: string): Promise<Exit> {
    return this.#get(id).finished;
  }

  kill(id: string): void {
    this.#get(id).child.kill("SIGKILL");
  }

  release(id: string): void {
    this.kill(id);
    this.#open.delete(id);
  }

  killAll(): void {
    for (const id of this.#open.keys()) this.kill(id);
  }

  #watch(id: string, child: Child, output: Tail): Terminal {
    child.stdin.end();
    const drained = Promise.all([child.stdout, child.stderr].map((stream) =>
      new Promise((ended) => {
        stream.setEncoding("utf8").on("end", ended).on("error", ended).on("data", (text: string) => {
          output.add(text);
          this.#emit({ type: "tool_output", id, text });
        });
      })
    ));
    const finished = child.exited.then(async (exit) => {
      await settlesWithin(drained, OUTPUT_LAG_MS);
      return terminal.exit = exit;
    });
    const terminal: Terminal = { child, output, finished };
    return terminal;
  }

  #get(id: string): Terminal {
    const terminal = this.#open.get(id);
    if (!terminal) throw new Failure("not_found", `There is no terminal ${quote(id)}`);
    return terminal;
  }
}

/** Some agents send a whole shell line as `command`. With `args`, nothing is ever read by a shell. */
function programOf({ command, args = [] }: CreateTerminalRequest): Program {
  if (args.length > 0 || (isAbsolute(command) && findCommand(command))) return { command, args };
  return { command: findCommand("bash") ?? "/bin/sh", args: ["-c", command] };
}
