// What the providers' wire formats have in common.
import { randomUUID } from "node:crypto";

/** The usage claimed for every request. */
export const INPUT_TOKENS = 100;
export const OUTPUT_TOKENS = 20;

export interface Message {
  /** A tool call is an `assistant` message: the tool's name, a space, and its arguments. */
  role: "system" | "user" | "assistant" | "tool";
  text: string;
}

export interface Tool {
  name: string;
  namespace?: string;
}

export interface JsonSchema {
  type?: string;
  enum?: unknown[];
  properties?: Record<string, JsonSchema>;
}

/** One request for a reply. */
export interface Conversation {
  model: string;
  stream: boolean;
  messages: Message[];
  tools: Tool[];
  /** The shape asked for, in a request for structured output. */
  schema?: JsonSchema;
  /** How many replies the model has given in this conversation. */
  turn: number;
  /** The text of each tool result so far. */
  results: string[];
}

/** `input` is the text for a free-form tool, which only the Responses API has. */
export interface ToolCall extends Tool {
  args?: unknown;
  input?: string;
}

export interface Reply {
  model: string;
  text: string;
  calls: (ToolCall & { id: string })[];
  finish: "stop" | "calls" | "length" | "refusal";
}

export interface Format<Body> {
  path: RegExp;
  read(body: Body, path: string): Omit<Conversation, "turn" | "results">;
  whole(reply: Reply): object;
  events(reply: Reply): (object | string)[];
}

export function newId(prefix: string): string {
  return `${prefix}_${randomUUID().replaceAll("-", "")}`;
}

/** The text in a string, a content block or a list of them. Anything else is given as JSON. */
export function textOf(content: unknown): string {
  if (content === undefined || content === null) return "";
  if (typeof content !== "object") return String(content);
  if (Array.isArray(content)) return content.map(textOf).join("\n");
  return "text" in content ? textOf(content.text) : JSON.stringify(content);
}

export function callMessage(name: string | undefined, args: unknown): Message {
  return { role: "assistant", text: `${name} ${typeof args === "string" ? args : JSON.stringify(args)}` };
}

/** Streamed text comes word by word, as from a real model. */
export function deltasOf(text: string): string[] {
  return text ? text.split(/(?<= )/) : [];
}
