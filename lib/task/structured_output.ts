import type { SchemaDraft, SchemaObject as Schema } from "@cfworker/json-schema";
import { messageOf, quote, UsageError } from "../base/errors.ts";
import { findJson } from "./find_json.ts";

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
  check(answer: string): SchemaCheck;
}

/**
 * From a JSON Schema as text, or from a bare label, which any JSON fits. Never reads a file: a model may have
 * written `text`.
 */
export async function parseOutputSchema(text: string, label: string = text): Promise<OutputSchema> {
  const demand = "End with a message that holds exactly one JSON value and nothing else.";
  if (!text.trimStart().startsWith("{")) {
    return {
      label,
      demand: `${demand} Its shape is named ${quote(text)}.`,
      check: (answer) => check(answer, () => []),
    };
  }
  const { schema, problemsOf } = await compile(text, label);
  return {
    label,
    demand: `${demand} It must be valid against this JSON Schema:\n${JSON.stringify(schema)}`,
    check: (answer) => check(answer, problemsOf),
  };
}

/** The one follow-up that an agent gets after a mismatch. */
export function correction(schema: OutputSchema, problems: string[]): string {
  return `Your answer cannot be used:\n${problems.map((problem) => `- ${problem}`).join("\n")}\n\n${schema.demand}`;
}

function check(answer: string, problemsOf: (value: unknown) => string[]): SchemaCheck {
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

async function compile(text: string, label: string): Promise<{ schema: Schema; problemsOf(value: unknown): string[] }> {
  const { Validator } = await import("@cfworker/json-schema");
  const invalid = (cause: unknown): UsageError =>
    new UsageError(`Invalid output schema${label === text ? "" : ` ${quote(label)}`}: ${messageOf(cause)}`, { cause });
  // The validator refuses a `$schema` that it does not know to the letter, such as draft 6's.
  const checker = ({ $schema = "", ...schema }: Schema): (value: unknown) => string[] => {
    const validator = new Validator(schema, { defaultDraft: draftOf($schema), shortCircuit: false });
    return (value) => {
      const { errors } = validator.validate(value);
      // The others only say that something further in is wrong.
      const innermost = errors.filter((error, index) =>
        !errors[index + 1]?.keywordLocation.startsWith(`${error.keywordLocation}/`)
      );
      return innermost.slice(0, MAX_PROBLEMS).map(({ instanceLocation, error }) => `${instanceLocation}: ${error}`);
    };
  };
  const asUsageError = <T>(step: () => T): T => {
    try {
      return step();
    } catch (cause) {
      throw invalid(cause);
    }
  };
  const schema = asUsageError((): Schema => JSON.parse(text));
  const [slip] = checker(SCHEMA_OF_SCHEMAS)(schema);
  if (slip) throw invalid(slip);
  const problemsOf = asUsageError(() => checker(schema));
  return { schema, problemsOf: (value) => asUsageError(() => problemsOf(value)) };
}

function draftOf($schema: string): SchemaDraft {
  if ($schema.includes("draft-04")) return "4";
  return /draft-0[67]/.test($schema) ? "7" : $schema.includes("2019-09") ? "2019-09" : "2020-12";
}
