import { spawn } from "node:child_process";
import { once } from "node:events";
import { accessSync, constants, statSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import process from "node:process";
import type { Readable, Writable } from "node:stream";
import { hasCode } from "../base/errors.ts";

export interface Program {
  command: string;
  args: string[];
  cwd?: string;
  env?: Record<string, string>;
}

export interface Exit {
  exitCode: number | null;
  signal: string | null;
}

/** A running program, with all that it starts. */
export interface Child {
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
  /** Resolves when the program itself has ended. Its output may still be in the pipes. */
  exited: Promise<Exit>;
  kill(signal: "SIGTERM" | "SIGKILL"): void;
}

/** Starts a program unconfined, in a session of its own, with exactly `env`. Rejects if it cannot be started. */
export async function startProcess({ command, args, cwd, env = {} }: Program): Promise<Child> {
  const child = spawn(command, args, { cwd, env, detached: true });
  const exited = new Promise<Exit>((resolve) =>
    child.once("exit", (exitCode, signal) => resolve({ exitCode, signal }))
  );
  await once(child, "spawn");
  child.stdin.on("error", () => {/* A program may end without reading its input; `exited` tells how. */});
  return {
    stdin: child.stdin,
    stdout: child.stdout,
    stderr: child.stderr,
    exited,
    kill: (signal) => killGroup(child.pid!, signal),
  };
}

function killGroup(leader: number, signal: NodeJS.Signals): void {
  try {
    process.kill(-leader, signal);
  } catch (error) {
    if (!hasCode(error, "ESRCH", "EPERM")) throw error;
  }
}

/** The executable that `name` means on PATH. Relative entries are skipped: they would let a checkout choose it. */
export function findCommand(name: string, searchPath = process.env.PATH ?? ""): string | undefined {
  const candidates = isAbsolute(name)
    ? [name]
    : searchPath.split(delimiter).filter(isAbsolute).map((folder) => join(folder, name));
  return candidates.find(isExecutable);
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
