import type { Denial } from "../sandbox/sandbox.ts";

/** What the agent reported. A key is absent where it reported nothing. */
export interface Usage {
  input_tokens?: number;
  output_tokens?: number;
  total_tokens?: number;
  cached_tokens?: number;
  context_used?: number;
  context_size?: number;
  /** Of the whole session so far. */
  cost?: { amount: number; currency: string };
}

export type AgentEvent =
  | { type: "text"; text: string; message_id?: string }
  /** The message so far is taken back: the agent's model broke off, and starts it again. */
  | { type: "retract" }
  | { type: "thought"; text: string }
  /** Once when the call starts (`started`), then whenever its title or status changes. */
  | { type: "tool_call"; id: string; title: string; kind: string; status: string; started: boolean }
  | { type: "tool_output"; id: string; text: string }
  | { type: "plan"; entries: { content: string; status: string }[] }
  | { type: "usage"; usage: Usage }
  | { type: "denied" } & Denial
  | { type: "notice"; message: string }
  /** A line on the agent's stdout that is not ACP. */
  | { type: "log"; text: string };

export type Emit = (event: AgentEvent) => void;
