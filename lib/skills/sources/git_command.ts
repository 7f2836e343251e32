import { Buffer } from "node:buffer";
import process from "node:process";
import type { Readable } from "node:stream";
import { Failure } from "../../base/errors.ts";
import { MIB } from "../../base/text.ts";
import { type Child, findCommand, startProcess } from "../../sandbox/process.ts";

const MAX_OUTPUT_BYTES = 128 * MIB;
/** The user's own settings apply, for their credentials and proxy. Variables that name a repository must not. */
const KEPT_VARIABLES = /^(?!GIT_)|^GIT_(CONFIG_|SSL_|SSH|ASKPASS|EXEC_PATH)/;
const SETTINGS = [
  "core.hooksPath=/dev/null",
  "gc.auto=0",
  "maintenance.auto=false",
  // Everything arrives as one pack, whose size can be watched.
  "fetch.unpackLimit=1",
];

/** Starts git on the bare repository `folder`, which exists to fetch `url`. */
export function startGit(folder: string, url: URL, args: string[]): Promise<Child> {
  const command = findCommand("git");
  if (!command) throw new Failure("start_failed", "Cannot fetch a repository: git is not installed");
  const env = {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => KEPT_VARIABLES.test(name))),
    GIT_DIR: folder,
    // Only the user's own `insteadOf` can turn an https URL into one of the others.
    GIT_ALLOW_PROTOCOL: url.protocol === "http:" ? "http" : "https:ssh:file",
    GIT_TERMINAL_PROMPT: "0",
    LC_ALL: "C",
  };
  // Git cannot be told to check where a redirect leads. GitHub redirects only to a repository's new name.
  const redirects = `http.followRedirects=${url.hostname === "github.com" ? "initial" : "false"}`;
  const settings = [...SETTINGS, redirects].flatMap((setting) => ["-c", setting]);
  return startProcess({ command, args: [...settings, ...args], cwd: folder, env });
}

/** Git's own complaint about a command that it ran to the end. */
export class GitError extends Error {}

/** Waits for git to end, and resolves to its output. */
export async function outputOf(child: Child, signal: AbortSignal): Promise<string> {
  const stop = (): void => child.kill("SIGKILL");
  signal.addEventListener("abort", stop);
  if (signal.aborted) stop();
  child.stdin.end();
  const [output, errors, { exitCode }] = await Promise.all([
    drain(child.stdout, stop),
    drain(child.stderr, stop),
    child.exited,
  ]).finally(() => signal.removeEventListener("abort", stop));
  signal.throwIfAborted();
  if (exitCode === 0) return output;
  throw new GitError((/^(?:fatal|error): (.*)/m.exec(errors)?.[1] ?? errors.trim()).slice(0, 500) || "git failed");
}

async function drain(stream: Readable, stop: () => void): Promise<string> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of stream) {
    if ((bytes += chunk.length) > MAX_OUTPUT_BYTES) {
      stop();
      throw new GitError(`git printed more than ${MAX_OUTPUT_BYTES / MIB} MiB`);
    }
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}
