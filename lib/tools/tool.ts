import * as z from "zod";
import { once } from "../base/once.ts";
import { validate } from "../config/validate.ts";

export interface ToolContext {
  /** Aborted when the caller cancels the call or the run ends. */
  signal: AbortSignal;
  /** Says what the call is doing, for whoever watches. It may be called often: the receiver thins it out. */
  progress(message: string): void;
}

/** Text, or an object that a model reads as JSON. */
export type ToolResult = string | object;

/** Defined once, and served to the parent loop, MCP and the command line. */
export interface Tool {
  name: string;
  /** What a model reads to decide when and how to call it. */
  description: string;
  /** The JSON Schema that a model or host is shown. */
  inputSchema(): Record<string, unknown>;
  /** Whether it changes nothing, so that a host need not ask before calling it. */
  readOnly?: boolean;
  /** Checks `input` against the schema and runs the tool. Bad input rejects with a `UsageError`. */
  call(input: unknown, context: ToolContext): Promise<ToolResult>;
}

interface Definition<Input> extends Omit<Tool, "inputSchema" | "call"> {
  /** An object schema. Describe each field with `.describe()`. */
  schema: z.ZodType<Input>;
  /** Throws to fail: the error's message goes back to the model. */
  run(input: Input, context: ToolContext): ToolResult | Promise<ToolResult>;
}

export function defineTool<Input>({ schema, run, ...about }: Definition<Input>): Tool {
  const inputSchema = once<void, Record<string, unknown>>(() => {
    const { $schema: _dialect, ...shown } = z.toJSONSchema(schema, { io: "input" });
    return shown;
  });
  const call: Tool["call"] = async (input, context) => {
    context.signal.throwIfAborted();
    return await run(validate(schema, input ?? {}, `arguments for ${about.name}`), context);
  };
  return { ...about, inputSchema, call };
}

/** A result as a model reads it. */
export function resultText(result: ToolResult): string {
  return typeof result === "string" ? result : JSON.stringify(result);
}
