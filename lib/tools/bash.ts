import { Buffer } from "node:buffer";
import { finished, type Readable } from "node:stream";
import * as z from "zod";
import type { AskPermission } from "../acp/permissions.ts";
import { formatDuration } from "../base/duration.ts";
import { Failure, UsageError } from "../base/errors.ts";
import { Tail } from "../base/tail.ts";
import { KIB } from "../base/text.ts";
import { abortable, settlesWithin } from "../base/waiting.ts";
import type { Redactor } from "../broker/redactor.ts";
import type { Config } from "../config/schema.ts";
import { checkAccess } from "../sandbox/policy.ts";
import { type Child, type Exit, findCommand } from "../sandbox/process.ts";
import { defineTool, type Tool } from "./tool.ts";
import type { Workspace } from "./workspace.ts";

/** Linux takes 128 KiB in one argument. */
const MAX_COMMAND_BYTES = 120 * KIB;
/** How long output may lag the end: a process that left the group can hold the pipes open. */
const OUTPUT_LAG_MS = 200;

/** Its `progress` is the command's output, as it comes. */
export function bashTool(
  workspace: Workspace,
  redactor: Redactor,
  config: Config,
  ask?: AskPermission,
): Tool {
  const { timeout, max_output_bytes } = config.tools.bash;
  const approvalKey = approvalKeyIn(config);
  return defineTool({
    name: "bash",
    description: `Runs a shell command in the workspace, in a sandbox, for at most ${formatDuration(timeout)}. ` +
      "Each call is a new shell with no input, and its background jobs end with it.",
    schema: z.object({
      cmd: z.string().min(1, "expected a command"),
      cwd: z.string().optional().describe("Default: the workspace"),
      timeout_seconds: z.number().min(0).optional().describe("Can only lower the limit"),
    }),
    async run({ cmd, cwd, timeout_seconds }, { signal, progress }) {
      if (Buffer.byteLength(cmd) > MAX_COMMAND_BYTES) {
        throw new UsageError(`The command is over ${MAX_COMMAND_BYTES} bytes: put it in a file`);
      }
      if (approvalKey) {
        if (!ask) throw refusal(`${approvalKey} is set, and there is no terminal to ask at`);
        const paths = cwd ? [`in ${cwd}`] : [];
        const isAllowed = await ask(
          { id: "", kind: "bash", status: "pending", title: cmd, command: cmd, paths },
          signal,
        );
        signal.throwIfAborted();
        if (!isAllowed) throw refusal("the user refused");
      }
      const sandbox = await workspace.sandbox();
      const child = await sandbox.start({
        command: findCommand("bash") ?? "/bin/sh",
        args: ["-c", cmd],
        cwd: cwd ? checkAccess(sandbox.policy, workspace.resolve(cwd), "read") : undefined,
      });
      const timeoutMs = Math.min((timeout_seconds || Infinity) * 1000, timeout);
      child.stdin.end();
      const [stdout, stderr] = [new Tail(max_output_bytes), new Tail(max_output_bytes)];
      const drained = Promise.all([
        collect(child.stdout, stdout, redactor, progress),
        collect(child.stderr, stderr, redactor, progress),
      ]);
      const isInTime = await settlesWithin(abortable(child.exited, signal), timeoutMs);
      const { exitCode, signal: endedBy } = await end(child, drained);
      signal.throwIfAborted();
      const cuts = { stdout_truncated: stdout.truncated, stderr_truncated: stderr.truncated };
      const output = { stdout: stdout.text(), stderr: stderr.text(), ...cuts };
      if (isInTime) return { exit_code: exitCode, signal: endedBy ?? undefined, ...output };
      const ended = `The command was ended after ${formatDuration(timeoutMs)}`;
      throw new Failure("timeout", `${ended}. Its output so far: ${JSON.stringify(output)}`);
    },
  });
}

const refusal = (why: string): Failure => new Failure("denied", `Cannot run the command: ${why}`);

/** The key, if any, that has each command put to the user. Where nobody can be asked, none then runs. */
function approvalKeyIn({ guard, tools }: Config): string | undefined {
  if (tools.bash.confirm) return "tools.bash.confirm";
  return guard.enabled && guard.approvals?.enabled ? "guard.approvals.enabled" : undefined;
}

async function end(child: Child, drained: Promise<unknown>): Promise<Exit> {
  child.kill("SIGKILL");
  const exit = await child.exited;
  await settlesWithin(drained, OUTPUT_LAG_MS);
  child.stdout.destroy();
  child.stderr.destroy();
  await drained;
  return exit;
}

/** Output is redacted before it is cut, or the cut could leave half of a secret. */
async function collect(stream: Readable, tail: Tail, redactor: Redactor, show: (text: string) => void): Promise<void> {
  const redacting = redactor.stream();
  const keep = (text: string): void => {
    tail.add(text);
    if (text) show(text);
  };
  stream.setEncoding("utf8").on("data", (text: string) => keep(redacting.push(text)));
  await new Promise((ended) => finished(stream, ended));
  keep(redacting.end());
}
