import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import type { Readable, Writable } from "node:stream";
import { BUN } from "../../../tests/support/tools.ts";

const SCRIPT_AGENT = new URL("../../../tests/support/script_agent.mjs", import.meta.url);

/** One row of the table. */
export interface Workload {
  name: string;
  target?: Target;
  /** Makes the files and servers that the commands need. It is not timed. */
  setUp(stage: Stage): Commands | Promise<Commands>;
}

export interface Target {
  /** How many times faster than the peer the binary must be. */
  binary?: number;
  /** The most memory that the binary may use. */
  peakMb?: number;
}

export interface Commands {
  /** The arguments of `mistermorph`. */
  ours: Command;
  /** `command` is a name on PATH, where the installed tools come first. */
  peer?: Command & { command: string };
}

/** It starts in the stage's project, and must exit 0. */
export interface Command {
  args: string[];
  env?: Record<string, string>;
  /** Undoes the last run, such as an install. It is not timed. */
  reset?(): void | Promise<void>;
  /** For a server on stdio: plays its client, and ends `input`. `check` then gets no stdout. */
  talk?(input: Writable, output: Readable): Promise<void>;
  /** Throws unless the run did the whole job. */
  check(stdout: string): void | Promise<void>;
}

/** The temporary folders of one workload. */
export class Stage {
  readonly root = realpathSync(mkdtempSync(join(tmpdir(), "mm-bench-")));
  readonly home = this.#folder("home");
  readonly project = this.#folder("project");
  readonly tmp = this.#folder("tmp");
  /** The scripted agent, in a folder of its own as an installed one is. */
  readonly agent = this.write(join(this.root, "agent/agent.mjs"), readFileSync(SCRIPT_AGENT));
  readonly #cleanups: (() => unknown)[] = [];

  /** Writes a file, by a path that is absolute or starts at the project, and returns its absolute path. */
  write(path: string, content: string | Uint8Array): string {
    const file = resolve(this.project, path);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, content);
    return file;
  }

  /** Writes our default config file. */
  config(content: object): void {
    this.write(join(this.home, ".morph/config.yaml"), JSON.stringify(content));
  }

  /** Sets up the scripted agent as our profile `scripted`, and gives the arguments with which `acpx` runs a task on it. */
  scriptAgent(...args: string[]): string[] {
    this.config({ acp: { agents: [{ name: "scripted", command: BUN, args: [this.agent, ...args] }] } });
    const line = [BUN, this.agent, ...args].map((word) => JSON.stringify(word)).join(" ");
    return ["--agent", line, "--approve-all", "--format", "quiet", "exec"];
  }

  /** Runs `cleanup` when the workload is over. */
  defer(cleanup: () => unknown): void {
    this.#cleanups.unshift(cleanup);
  }

  async dispose(): Promise<void> {
    for (const cleanup of this.#cleanups) await cleanup();
    rmSync(this.root, { recursive: true, force: true });
  }

  #folder(name: string): string {
    mkdirSync(join(this.root, name));
    return join(this.root, name);
  }
}
