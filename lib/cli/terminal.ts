import { isatty } from "node:tty";

/** Asking a stream would open it, which an agent's start would then wait for. */
export const AT_TERMINAL = { stdin: isatty(0), stdout: isatty(1), stderr: isatty(2) };

/** Whether someone is there to answer a question. */
export const CAN_ASK = AT_TERMINAL.stdin && AT_TERMINAL.stderr;
