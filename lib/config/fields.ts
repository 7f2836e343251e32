// Field types for files that people write. Each also takes text, which is all that `${VAR}` and overrides can give.
import * as z from "zod";
import { DURATION_HINT, parseDuration } from "../base/duration.ts";
import { likelySpelling, suggest } from "../base/spelling.ts";
import { isRecord } from "../base/records.ts";

/** YAML reads `8080` and `true` as a number and a boolean where the user meant text. */
export const text = z.union([z.string(), z.number(), z.boolean()], "expected text").transform(String);
export const filledText = text.pipe(z.string().trim().min(1, "expected some text"));
export const flag = z.union([z.boolean(), z.stringbool()], "expected true or false");
export const count = z.union([z.number(), z.string().regex(/^\d+$/).transform(Number)], "expected a whole number")
  .pipe(z.int("expected a whole number").min(0, "expected 0 or more"));

/** In milliseconds. */
export const duration = text.transform(parseDuration).pipe(z.number(DURATION_HINT));

/** A list, or one text that separates its items with commas. */
export const textList = z.preprocess(
  (value) => typeof value === "string" ? value.split(",").map((item) => item.trim()).filter(Boolean) : value,
  z.array(filledText, "expected a list"),
);

export const textMap = z.record(z.string(), text, "expected keys with values");

/** One of `values`, in any letter case. */
export function choice<const T extends readonly [string, ...string[]]>(values: T): z.ZodType<T[number]> {
  return text.transform((value) => value.trim().toLowerCase())
    .pipe(z.enum(values as readonly string[], `expected one of ${values.join(", ")}`));
}

export interface SectionOptions {
  /** Keys of the Go program for features that we lack. */
  ignored?: string[];
  /** Another program keeps adding keys here, so only a near miss of one of ours is an error. */
  open?: boolean;
}

/** A mapping whose misspelt keys are errors that give the likely spelling. A key with no value counts as absent. */
export function section<Shape extends z.ZodRawShape>(
  shape: Shape,
  { ignored = [], open = false }: SectionOptions = {},
): z.ZodType<z.output<z.ZodObject<Shape>>> {
  const keys = Object.keys(shape);
  return z.preprocess((value, context) => {
    if (value === null || value === "" || (Array.isArray(value) && value.length === 0)) return {};
    if (!isRecord(value)) return value;
    const known: Record<string, unknown> = {};
    for (const [written, item] of Object.entries(value)) {
      // The Go program reads keys in any letter case.
      const key = written.toLowerCase();
      const problem = (message: string): void => context.addIssue({ code: "custom", path: [written], message });
      if (Object.hasOwn(known, key)) problem("the key is given twice, in different letter case");
      else if (Object.hasOwn(shape, key)) known[key] = item ?? undefined;
      else if (ignored.includes(key)) continue;
      else if (!open || likelySpelling(key, keys)) problem(`unknown key; ${suggest(key, keys)}`);
    }
    return known;
  }, z.object(shape, "expected keys with values"));
}

/** A secret as the config spells it: `${VAR}` is still unresolved. Only the broker resolves one. */
export class SecretReference {
  // Private, so that printing or serialising the config shows no literal secret.
  readonly #template: string;

  constructor(template: string) {
    this.#template = template;
  }

  get template(): string {
    return this.#template;
  }
}

export const secret = text.transform((template) => new SecretReference(template));
