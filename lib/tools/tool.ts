import * as z from "zod";
import { validate } from "../config/validate.ts";

export interface ToolContext {
  /** Aborted when the caller cancels the call or the run ends. */
  signal: AbortSignal;
  /** Says what the call is doing, for whoever watches. It may be called often: the receiver thins it out. */
  progress(message: string): void;
}

/** Text, or an object that a model reads as JSON. */
export type ToolResult = string | object;

export interface ToolDefinition<Input, Result extends ToolResult> {
  name: string;
  /** What a model reads to decide when and how to call it. */
  description: string;
  /** An object schema. Describe each field with `.describe()`. */
  schema: z.ZodType<Input>;
  /** Whether it changes nothing, so that a host need not ask before calling it. */
  readOnly?: boolean;
  /** Throws to fail: the error's message goes back to the model. */
  run(input: Input, context: ToolContext): Result | Promise<Result>;
}

/** Defined once, and served to the parent loop, MCP and the command line. */
export interface Tool<Result extends ToolResult = ToolResult> extends Omit<ToolDefinition<unknown, Result>, "run"> {
  /** Checks `input` against the schema and runs the tool. Bad input rejects with a `UsageError`. */
  call(input: unknown, context: ToolContext): Promise<Result>;
}

export function defineTool<Input, Result extends ToolResult>(
  { run, ...definition }: ToolDefinition<Input, Result>,
): Tool<Result> {
  return {
    ...definition,
    async call(input, context) {
      context.signal.throwIfAborted();
      return await run(validate(definition.schema, input ?? {}, `arguments for ${definition.name}`), context);
    },
  };
}

/** The JSON Schema that a model or host is shown. */
export function inputSchemaOf(tool: Tool): Record<string, unknown> {
  const { $schema: _dialect, ...schema } = z.toJSONSchema(tool.schema, { io: "input" });
  return schema;
}

/** A result as a model reads it. */
export function resultText(result: ToolResult): string {
  return typeof result === "string" ? result : JSON.stringify(result);
}
