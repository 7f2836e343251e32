import process from "node:process";
import type { AskPermission } from "../../acp/permissions.ts";
import type { ToolCall } from "../../acp/updates.ts";
import { printable } from "../output.ts";
import type { Screen } from "../screen.ts";
import { CAN_ASK } from "../terminal.ts";

/** Puts the agent's permission requests to the user, one at a time. `undefined` where there is no terminal. */
export function terminalAsker(screen: Screen): AskPermission | undefined {
  if (!CAN_ASK) return undefined;
  let latest: Promise<unknown> = Promise.resolve();
  return (call, signal) => {
    const answer = latest.then(() => !signal.aborted && screen.yieldTo(() => confirmCall(call, signal)));
    latest = answer.catch(() => false);
    return answer;
  };
}

async function confirmCall({ kind, title, command, paths }: ToolCall, signal: AbortSignal): Promise<boolean> {
  const { confirm, isCancel } = await import("@clack/prompts");
  const details = [command, ...paths].filter((detail) => detail && !title.includes(detail));
  const message = printable([`Allow once? ${kind}: ${title}`, ...details].join("\n"));
  const answer = await confirm({ message, initialValue: false, output: process.stderr, signal });
  // The prompt takes Ctrl-C for itself, but it means the same here as at any other moment.
  if (isCancel(answer) && !signal.aborted) process.emit("SIGINT", "SIGINT");
  return answer === true;
}
