import { Buffer } from "node:buffer";
import type { Readable } from "node:stream";
import * as z from "zod";
import { formatDuration } from "../base/duration.ts";
import { Failure, UsageError } from "../base/errors.ts";
import { Tail } from "../base/tail.ts";
import { KIB } from "../base/text.ts";
import { abortable, settlesWithin } from "../base/waiting.ts";
import type { Redactor } from "../broker/redactor.ts";
import { checkAccess } from "../sandbox/policy.ts";
import { type Child, findCommand } from "../sandbox/process.ts";
import { defineTool, type Tool, type ToolContext } from "./tool.ts";
import type { Workspace } from "./workspace.ts";

/** Linux takes 128 KiB in one argument. */
const MAX_COMMAND_BYTES = 120 * KIB;
/** How long output may lag the end: a process that left the group can hold the pipes open. */
const OUTPUT_LAG_MS = 200;

export interface BashOptions {
  redactor: Redactor;
  timeoutMs: number;
  /** Of each stream. The end is kept. */
  maxOutputBytes: number;
  /** Rejects to keep a command from running. */
  approve?(command: string, cwd: string | undefined, signal: AbortSignal): Promise<void>;
}

/** Its `progress` is the command's output, as it comes. */
export function bashTool(workspace: Workspace, options: BashOptions): Tool {
  return defineTool({
    name: "bash",
    description:
      `Runs a shell command in the workspace, in a sandbox, for at most ${formatDuration(options.timeoutMs)}. ` +
      "Each call is a new shell with no input, and its background jobs end with it.",
    schema: z.object({
      cmd: z.string().min(1, "expected a command"),
      cwd: z.string().optional().describe("Default: the workspace"),
      timeout_seconds: z.number().min(0).optional().describe("Can only lower the limit"),
    }),
    async run({ cmd, cwd, timeout_seconds }, context) {
      if (Buffer.byteLength(cmd) > MAX_COMMAND_BYTES) {
        throw new UsageError(`The command is over ${MAX_COMMAND_BYTES} bytes: put it in a file`);
      }
      await options.approve?.(cmd, cwd, context.signal);
      const sandbox = await workspace.sandbox();
      const child = await sandbox.start({
        command: findCommand("bash") ?? "/bin/sh",
        args: ["-c", cmd],
        cwd: cwd ? checkAccess(sandbox.policy, workspace.resolve(cwd), "read") : undefined,
      });
      const timeoutMs = Math.min((timeout_seconds || Infinity) * 1000, options.timeoutMs);
      return finish(child, { ...options, timeoutMs }, context);
    },
  });
}

async function finish(child: Child, options: BashOptions, { signal, progress }: ToolContext): Promise<object> {
  child.stdin.end();
  const [stdout, stderr] = [collect(child.stdout, options, progress), collect(child.stderr, options, progress)];
  const isInTime = await settlesWithin(abortable(child.exited, signal), options.timeoutMs);
  child.kill("SIGKILL");
  const { exitCode, signal: endedBy } = await child.exited;
  await settlesWithin(Promise.all([stdout.ended, stderr.ended]), OUTPUT_LAG_MS);
  const [out, err] = [stdout.stop(), stderr.stop()];
  const output = {
    stdout: out.text(),
    stderr: err.text(),
    stdout_truncated: out.truncated,
    stderr_truncated: err.truncated,
  };
  signal.throwIfAborted();
  if (isInTime) return { exit_code: exitCode, signal: endedBy ?? undefined, ...output };
  throw new Failure(
    "timeout",
    `The command was ended after ${formatDuration(options.timeoutMs)}. Its output so far: ${JSON.stringify(output)}`,
  );
}

/** Output is redacted before it is cut, or the cut could leave half of a secret. */
function collect(
  stream: Readable,
  { redactor, maxOutputBytes }: BashOptions,
  progress: ToolContext["progress"],
): { ended: Promise<unknown>; stop(): Tail } {
  const tail = new Tail(maxOutputBytes);
  const redacting = redactor.stream();
  const keep = (text: string): void => {
    tail.add(text);
    if (text) progress(text);
  };
  stream.setEncoding("utf8").on("data", (text: string) => keep(redacting.push(text)));
  return {
    ended: new Promise((ended) => stream.on("end", ended).on("error", ended)),
    stop() {
      stream.removeAllListeners("data").destroy();
      keep(redacting.end());
      return tail;
    },
  };
}
