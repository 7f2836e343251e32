import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { accessSync, constants, statSync } from "node:fs";
import { constants as os } from "node:os";
import { delimiter, isAbsolute, join, resolve } from "node:path";
import process from "node:process";
import type { Duplex, Readable, Writable } from "node:stream";
import { hasCode, lacksPermission } from "../base/errors.ts";
import { isInsideAny, trace } from "./links.ts";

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
  /** Resolves when the program has ended, which ends all that it started. Its output may still be in the pipes. */
  exited: Promise<Exit>;
  kill(signal: "SIGTERM" | "SIGKILL"): void;
  /** The id of a process that ends only after all the others have, where the backend has one. */
  keeper?: Promise<number>;
}

/** Starts a program unconfined, in a session of its own, with exactly `env`. Rejects if it cannot be started. */
export function startProcess(program: Program): Promise<Child> {
  return startWithChannels(program, 0);
}

/** As `startProcess`, with `count` more descriptors, from 3 up, that go both ways, and after those the `shared` ones. */
export async function startWithChannels(
  { command, args, cwd, env = {} }: Program,
  count: number,
  shared: number[] = [],
): Promise<Child & { pid: number; channels: Duplex[] }> {
  const stdio = [...Array<"pipe">(3 + count).fill("pipe"), ...shared];
  const child = spawn(command, args, { cwd, env, detached: true, stdio });
  let ended = false;
  const exited = new Promise<Exit>((resolve) =>
    child.once("exit", (exitCode, signal) => {
      // The last moment at which the group's id is sure to be ours.
      killGroup(child.pid!, "SIGKILL");
      ended = true;
      resolve({ exitCode, signal });
    })
  );
  await once(child, "spawn");
  const channels = child.stdio.slice(3, 3 + count) as Duplex[];
  for (const stream of [child.stdin!, ...channels]) {
    stream.on("error", () => {/* A program may end without reading its input; `exited` tells how. */});
  }
  return {
    stdin: child.stdin!,
    stdout: child.stdout!,
    stderr: child.stderr!,
    pid: child.pid!,
    channels,
    exited,
    kill: (signal) => ended || killGroup(child.pid!, signal),
  };
}

/** Starts a program that reads lines from us, and sees their end if we are killed. One that cannot start hears nothing. */
export function startOutliving({ command, args, cwd, env }: Program): { tell(line: string): void; kill(): void } {
  const ignore = (): void => {};
  try {
    const child = spawn(command, args, { cwd, env, detached: true, stdio: ["pipe", "ignore", "inherit"] }).on(
      "error",
      ignore,
    );
    child.stdin?.on("error", ignore);
    // Deno's `child.kill` closes the input too, which the program might still see.
    const kill = (): void =>
      void (child.pid && child.exitCode === null && !child.signalCode && killGroup(child.pid, "SIGKILL"));
    return { tell: (line) => void child.stdin?.write(`${line}\n`), kill };
  } catch (error) {
    if (!hasCode(error, "E2BIG")) throw error;
    return { tell: ignore, kill: ignore };
  }
}

/** Resolves once the channel's end is sent too. The program waits for that, and would otherwise wait for our next work. */
export function sendWhole(channel: Duplex, text: string): Promise<void> {
  return new Promise((sent) => channel.once("close", sent).end(text, sent).resume());
}

/** Whether a program exits 0. It gets no pipes, which would take longer than a short program does. */
export async function succeeds({ command, args, cwd, env = {} }: Program): Promise<boolean> {
  const [exitCode] = await once(spawn(command, args, { cwd, env, detached: true, stdio: "ignore" }), "exit");
  return exitCode === 0;
}

/** Waits for a program that takes no input, and gives all that it printed. */
export async function outputOf(child: Child): Promise<Exit & { output: string }> {
  child.stdin.end();
  const [exit, ...texts] = await Promise.all([child.exited, textOf(child.stdout), textOf(child.stderr)]);
  return { ...exit, output: texts.join("").trim() };
}

/** What a program prints on stdout, however it ends. Our process does nothing else meanwhile. */
export function outputNow(
  { command, args, cwd, env = {} }: Program,
  limits: { timeout: number; maxBuffer: number },
): string {
  return String(spawnSync(command, args, { cwd, env, ...limits }).stdout ?? "");
}

/** Runs a program in our place, with our streams and variables, and gives its exit code. */
export function runAttached({ command, args }: Program): number {
  const { status, signal, error } = spawnSync(command, args, { stdio: "inherit" });
  if (error) throw error;
  return status ?? 128 + os.signals[signal!];
}

/** All that comes through a stream until it closes, for whatever reason. */
export function textOf(stream: Readable): Promise<string> {
  let text = "";
  stream.setEncoding("utf8").on("data", (chunk) => text += chunk);
  return new Promise((resolve) => stream.once("end", () => resolve(text)).once("close", () => resolve(text)));
}

export function signalName(number: number): string | undefined {
  return Object.entries(os.signals).find(([, value]) => value === number)?.[0];
}

/** Whether there was such a group. */
export function killGroup(leader: number, signal: NodeJS.Signals): boolean {
  try {
    return process.kill(-leader, signal);
  } catch (error) {
    if (!hasCode(error, "ESRCH", "EPERM")) throw error;
    return false;
  }
}

/** The executable that `name` means on PATH. */
export function findCommand(name: string, searchPath?: string): string | undefined {
  const candidates = isAbsolute(name) ? [name] : searchedFolders(searchPath).map((folder) => join(folder, name));
  return candidates.find(isExecutable);
}

/** Where a command is looked for. Relative entries are skipped: they would let a checkout choose it. */
export function searchedFolders(searchPath = process.env.PATH ?? ""): string[] {
  return searchPath.split(delimiter).filter(isAbsolute).map((folder) => resolve(folder));
}

/** Our PATH without the folders in `roots`, for a program that we run with our own rights. */
export function searchPathOutside(roots: string[]): string {
  const isOutside = (folder: string): boolean => {
    const { real, links } = trace(folder);
    return ![real, ...links.map((link) => link.path)].some((path) => isInsideAny(path, roots));
  };
  return searchedFolders().filter(isOutside).join(delimiter);
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch (error) {
    if (lacksPermission(error)) throw error;
    return false;
  }
}
