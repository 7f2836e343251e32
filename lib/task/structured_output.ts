import type { SchemaDraft, SchemaObject as Schema } from "@cfworker/json-schema";
import { existsSync } from "node:fs";
import { messageOf, quote, UsageError } from "../base/errors.ts";
import { MIB, readUserFile } from "../base/text.ts";
import { findJson } from "./find_json.ts";

const MAX_FILE_BYTES = 4 * MIB;
const MAX_SCHEMA_VALUES = MIB;
const MAX_PROBLEMS = 10;
/** The validator recurses, and on Deno its stack ends soon after this. */
const MAX_DEPTH = 100;

export type SchemaCheck = { value: unknown; problems?: undefined } | { problems: string[] };

/** The shape that an answer must have. */
export interface OutputSchema {
  /** For the envelope: what the caller wrote. */
  label: string;
  /** What the agent is told. */
  demand: string;
  /** Missing for a bare label, which any JSON fits. */
  schema?: Schema;
}

/** From inline JSON, a file, or a bare label. Only for what the user wrote. */
export function readOutputSchema(value: string): Promise<OutputSchema> {
  if (!isSchemaFile(value)) return parseOutputSchema(value);
  const text = readUserFile(value, "output schema", MAX_FILE_BYTES);
  if (text.includes("\ufffd")) throw invalid(value, "it has a garbled character; save it as UTF-8");
  if (!isInline(text)) throw new UsageError(`Invalid output schema ${quote(value)}: expected a JSON object`);
  return parseOutputSchema(text, value);
}

const isInline = (text: string): boolean => text.trimStart().startsWith("{");

/** A mistyped file name must not pass for a label. */
export function isSchemaFile(value: string): boolean {
  return !isInline(value) && (existsSync(value) || /\/|\.(json|ya?ml)$/i.test(value));
}

/** A schema as text, also one that was given as a map. YAML's aliases can make a small file hold a huge one. */
export function schemaText(schema: string | object): string {
  let left = MAX_SCHEMA_VALUES;
  return typeof schema === "string" ? schema : asUsageError("", () =>
    JSON.stringify(schema, (_, value) => {
      if (--left < 0) throw new Error("its aliases expand too far");
      return value;
    }));
}

/** From a JSON Schema as text, or from a bare label. Never reads a file: a model may have written `text`. */
export async function parseOutputSchema(text: string, label: string = text): Promise<OutputSchema> {
  const demand = "End with a message that holds exactly one JSON value and nothing else.";
  if (!isInline(text)) return { label, demand: `${demand} Its shape is named ${quote(text)}.` };
  const schema = asUsageError(label, (): Schema => JSON.parse(text));
  const [slip] = (await checkerOf(SCHEMA_OF_SCHEMAS, label))(schema);
  if (slip) throw invalid(label, slip);
  await checkerOf(schema, label);
  return { label, schema, demand: `${demand} It must be valid against this JSON Schema:\n${JSON.stringify(schema)}` };
}

/** The one follow-up that an agent gets after a mismatch. */
export function correction(schema: OutputSchema, problems: string[]): string {
  return `Your answer cannot be used:\n${problems.map((problem) => `- ${problem}`).join("\n")}\n\n${schema.demand}`;
}

export async function checkAnswer({ schema, label }: OutputSchema, answer: string): Promise<SchemaCheck> {
  const problemsOf = schema ? await checkerOf(schema, label) : (): string[] => [];
  const candidates = findJson(answer).map((text) => {
    const value: unknown = JSON.parse(text);
    if (isDeeperThan(MAX_DEPTH, value)) return { text, problems: [`it is nested over ${MAX_DEPTH} levels deep`] };
    return { text, canonical: JSON.stringify(value), problems: problemsOf(value) };
  });
  const fitting = candidates.filter(({ problems }) => problems.length === 0);
  if (fitting.length === 0) return { problems: candidates.at(-1)?.problems ?? ["it holds no JSON"] };
  if (new Set(fitting.map(({ canonical }) => canonical)).size > 1) {
    return { problems: ["it holds several JSON values"] };
  }
  return { value: JSON.parse(fitting[0]!.text, keepLongIntegers) };
}

function isDeeperThan(levels: number, value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((part) => isDeeperThan(levels - 1, part));
}

/** A 19-digit id would come out of a double as another id. */
function keepLongIntegers(_key: string, value: unknown, { source = "" }: { source?: string } = {}): unknown {
  const isRounded = typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source);
  return isRounded ? (JSON as unknown as { rawJSON(text: string): object }).rawJSON(source) : value;
}

const TYPE_NAME: Schema = { enum: ["array", "boolean", "integer", "null", "number", "object", "string"] };
const SUBSCHEMAS: Schema = { type: "array", items: { $ref: "#" } };
const NAMED_SUBSCHEMAS: Schema = { type: "object", additionalProperties: { $ref: "#" } };
/** The slips that would make a schema refuse everything, or check nothing. */
const SCHEMA_OF_SCHEMAS: Schema = {
  type: ["object", "boolean"],
  properties: {
    type: { anyOf: [TYPE_NAME, { type: "array", items: TYPE_NAME }] },
    required: { type: "array", items: { type: "string" } },
    enum: { type: "array" },
    items: { anyOf: [{ $ref: "#" }, SUBSCHEMAS] },
    additionalProperties: { $ref: "#" },
    allOf: SUBSCHEMAS,
    anyOf: SUBSCHEMAS,
    oneOf: SUBSCHEMAS,
    properties: NAMED_SUBSCHEMAS,
    $defs: NAMED_SUBSCHEMAS,
    definitions: NAMED_SUBSCHEMAS,
  },
};

/** The validator refuses a `$schema` that it does not know to the letter, such as draft 6's, so it is not shown one. */
async function checkerOf({ $schema = "", ...schema }: Schema, label: string): Promise<(value: unknown) => string[]> {
  const { Validator } = await import("@cfworker/json-schema");
  const validator = asUsageError(
    label,
    () => new Validator(schema, { defaultDraft: draftOf($schema), shortCircuit: false }),
  );
  return (value) => {
    const { errors } = asUsageError(label, () => validator.validate(value));
    // The others only say that something further in is wrong.
    const innermost = errors.filter((error, index) =>
      !errors[index + 1]?.keywordLocation.startsWith(`${error.keywordLocation}/`)
    );
    return innermost.slice(0, MAX_PROBLEMS).map(({ instanceLocation, error }) => `${instanceLocation}: ${error}`);
  };
}

function asUsageError<T>(label: string, step: () => T): T {
  try {
    return step();
  } catch (cause) {
    throw invalid(label, cause);
  }
}

function invalid(label: string, cause: unknown): UsageError {
  const file = label && !isInline(label) ? ` ${quote(label)}` : "";
  return new UsageError(`Invalid output schema${file}: ${messageOf(cause)}`, { cause });
}

function draftOf($schema: string): SchemaDraft {
  if ($schema.includes("draft-04")) return "4";
  return /draft-0[67]/.test($schema) ? "7" : $schema.includes("2019-09") ? "2019-09" : "2020-12";
}
