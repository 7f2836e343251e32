// What a schema holds, for code that walks a config beside it.
import * as z from "zod";

/** Without its default, and without what reads or converts its value. */
export function unwrap(schema: z.core.$ZodType): z.core.$ZodType {
  if (schema instanceof z.ZodPipe) return unwrap(schema.in instanceof z.ZodTransform ? schema.out : schema.in);
  const wraps = schema instanceof z.ZodOptional || schema instanceof z.ZodDefault || schema instanceof z.ZodPrefault;
  return wraps ? unwrap(schema.unwrap()) : schema;
}

/** A place in the config, as in `acp.agents[]` or `llm.profiles.<name>`, and the keys of ours that it takes. */
export function* sectionsOf(wrapped: z.core.$ZodType, place = ""): Generator<[place: string, keys: string[]]> {
  const schema = unwrap(wrapped);
  if (schema instanceof z.ZodArray) yield* sectionsOf(schema.element, `${place}[]`);
  if (schema instanceof z.ZodRecord) yield* sectionsOf(schema.valueType, under(place, "<name>"));
  if (!(schema instanceof z.ZodObject)) return;
  yield [place, Object.keys(schema.shape)];
  for (const [key, field] of Object.entries(schema.shape)) yield* sectionsOf(field, under(place, key));
}

export function under(place: string, key: string): string {
  return place ? `${place}.${key}` : key;
}
