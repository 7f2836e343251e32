// The ways in which an agent can depart from the protocol. Which one does is in lib/agents.
import type { Message } from "./link.ts";

export type Options = Record<string, unknown>;

/** Applies only to the agent that has it. */
export interface Dialect {
  /** Leave out the `fs` capability. */
  withoutFileCallbacks?: boolean;
  /** Option ids by their older names. */
  renamed?: Record<string, string>;
  /** For each option id, today's value by its older name. */
  values?: Record<string, Record<string, string>>;
  /** Whether the options say to refuse whatever they do not allow in advance. */
  refusesUnlisted?(options: Options): boolean;
  /** Whether the options say to change nothing, as `mode: plan` does for any agent. */
  onlyLooks?(options: Options): boolean;
  /** The values of options that make the agent ask before it acts, for `permissions: ask` and `deny`. */
  asking?: Record<string, string[]>;
  /** What else, beside a slash, makes it take a prompt for a command. */
  commandMarks?: string[];
  /** Options that `meta` carries, and no config option does. */
  metaOptions?: string[];
  /** What to add to the `_meta` of a new session. */
  meta?(options: Options): Options;
}

/** Messages beyond the protocol, which are known by their own names. */
export interface Extension {
  /** Sign-in methods that need no person, each with the variables of which one must be set, if it needs any. */
  unattendedSignIn?: Record<string, string[]>;
  /** The reply to a request of its own, and the entries of a plan if the request holds one. */
  answer?(method: string, params: Message): { reply: object; plan?: unknown } | undefined;
  /** Whether this `session_info_update` says that the turn's model failed. */
  reportsModelFailure?(update: Message): boolean;
  /** Whether a chunk with this `_meta` takes back the message so far. */
  restartsMessage?(meta: Message): boolean;
  /** Our code for an error of the agent's, if it is more than an `agent_error`. */
  errorCode?(error: { code: number; message: string; data?: unknown }): string | undefined;
}
