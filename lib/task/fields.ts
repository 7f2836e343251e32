// Keys as a program spells them. Nothing is guessed: a slip in `readOnly` must not end in a write.
import type * as z from "zod";
import { MAX_DURATION_MS } from "../base/duration.ts";
import { quote, UsageError } from "../base/errors.ts";
import { isRecord } from "../base/records.ts";
import { suggest } from "../base/spelling.ts";
import { valueFor } from "../config/validate.ts";
import { type Key, keysOf } from "./keys.ts";

type Given<Schema, Name> = Name extends keyof z.input<Schema> ? z.input<Schema>[Name] : never;
type Read<Schema, Name extends keyof z.output<Schema>> = NonNullable<z.output<Schema>[Name]>;

/** Each key by its name. A list also goes by its plural, and a duration in milliseconds, as in `timeoutMs`. */
export type Fields<Schema extends z.ZodObject> =
  & z.input<Schema>
  & {
    [
      Name in keyof z.output<Schema> & string as Name extends `${string}s` ? never
        : Read<Schema, Name> extends unknown[] ? `${Name}s`
        : never
    ]?: Exclude<Given<Schema, Name>, string>;
  }
  & {
    [
      Name in keyof z.output<Schema> & string as [Read<Schema, Name>, string] extends [number, Given<Schema, Name>]
        ? `${Name}Ms`
        : never
    ]?: number;
  };

interface Field {
  key: Key;
  /** To what the key's own name takes. `null` for a value of the wrong type. */
  convert(value: unknown): unknown;
  expected?: string;
}

/** Throws a `UsageError` for an unknown field or a wrong type. `others` are fields that the caller has taken out. */
export function parseFields<Schema extends z.ZodObject>(
  schema: Schema,
  given: unknown,
  others: string[] = [],
): z.output<Schema> {
  if (!isRecord(given)) {
    throw new UsageError(`Expected an object with fields, and got ${Array.isArray(given) ? "a list" : quote(given)}`);
  }
  const fields = new Map(keysOf(schema).flatMap(fieldsOf));
  const parsed: Record<string, unknown> = {};
  // With inherited fields too, which would otherwise be dropped in silence.
  for (const written in given) {
    const [field, value] = [fields.get(written), given[written]];
    if (others.includes(written)) continue;
    if (!field) {
      throw new UsageError(`Unknown field ${quote(written)}: ${suggest(written, [...fields.keys(), ...others])}`);
    }
    if (value === undefined) continue;
    const { key, convert, expected } = field;
    if (key.name in parsed) throw new UsageError(`${written} is given twice, in different spellings`);
    if (expected && convert(value) === null) throw new UsageError(`${written} is ${quote(value)}: ${expected}`);
    parsed[key.name] = valueFor(key.schema, convert(value), written, value);
  }
  return parsed as z.output<Schema>;
}

function fieldsOf(key: Key): [string, Field][] {
  const fields: [string, Field][] = [[key.name, { key, convert: (value) => value }]];
  if (key.isList && !key.name.endsWith("s")) {
    fields.push([`${key.name}s`, {
      key,
      convert: (value) => typeof value === "string" ? null : value,
      expected: "expected a list",
    }]);
  }
  if (key.isDuration) {
    fields.push([`${key.name}Ms`, {
      key,
      convert: (value) => typeof value === "number" ? `${Math.min(value, MAX_DURATION_MS)}ms` : null,
      expected: "expected a number",
    }]);
  }
  return fields;
}
