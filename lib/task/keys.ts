// The kinds of key that a task or a batch has. Each key carries the facts from which its spellings are made.
import * as z from "zod";
import { DURATION_HINT, parseDuration } from "../base/duration.ts";

export interface Facts {
  help: string;
  /**
   * How a task can add to its parent's rights with this key: not at all, by its `reach`, which the plan compares with
   * the parent's, or with each value that the parent lacks, in these words.
   */
  widens: false | "reach" | ((value: string) => string | []);
  /** The flag's letter. */
  short?: string;
  /** Only a program can set it: it has no flag, and no place in a task file. */
  isFieldOnly?: boolean;
  /** Offers it to a model, in these words and by this name. */
  forModels?: { help: string; name?: string };
  /** Whether a value is the path of something that is read. */
  isPath?(value: string): boolean;
  /** A task's list takes the place of its parent's, and does not add to it. */
  replaces?: boolean;
  /** A done task that had another value is not the same task. */
  changesWork?: boolean;
  /** What a map in a task file means: a list of `key=value`, or the value itself. */
  map?: "pairs" | "whole";
}

interface Kind {
  /** What the flag's value is called. A switch has none. */
  value?: string;
  choices?: readonly string[];
  isList?: boolean;
  isDuration?: boolean;
  /** From what a person typed to what a program would pass. */
  fromText?(text: string): unknown;
}

export interface Key extends Facts, Kind {
  /** As a field: `readOnly`. */
  name: string;
  schema: z.ZodType;
}

const facts = new WeakMap<z.ZodType, Facts & Kind>();

export function keysOf({ shape }: z.ZodObject): Key[] {
  return Object.entries(shape).map(([name, schema]) => ({ name, schema, ...facts.get(schema)! }));
}

/** `readOnly` as `read_only` or `read-only`. */
export function spelledWith(separator: "_" | "-", name: string): string {
  return name.replaceAll(/[A-Z]/g, (capital) => separator + capital.toLowerCase());
}

export function key<Schema extends z.ZodType>(schema: Schema, known: Facts & Kind): z.ZodOptional<Schema> {
  const optional = schema.optional();
  facts.set(optional, known);
  return optional;
}

// Shared, because building a schema takes longer than using it. The types of the keys are inferred from these.
export const TEXT = z.string("expected text");
const SWITCH = z.boolean("expected true or false");
const TEXTS = listOf(TEXT, "expected text, or a list of texts");
const DURATION = z.string(DURATION_HINT).transform(parseDuration).pipe(z.number(DURATION_HINT));
const SWITCH_WORDS = new Map([["true", true], ["false", false]]);

/** One item, or a list of them. */
export function listOf<Item extends z.ZodType>(item: Item, expected: string) {
  return z.union([item, z.array(item)], expected).transform((value) => [value].flat() as z.output<Item>[]);
}

export function text(value: string, known: Facts) {
  return key(TEXT, { ...known, value });
}

export function list(value: string, known: Facts) {
  return key(TEXTS, { ...known, value, isList: true });
}

export function toggle(known: Facts) {
  return key(SWITCH, { ...known, fromText: (text) => SWITCH_WORDS.get(text.trim().toLowerCase()) });
}

export function choice<const Choices extends readonly string[]>(value: string, choices: Choices, known: Facts) {
  const schema = z.enum(choices, `expected one of ${choices.join(", ")}`);
  return key(schema, { ...known, value, choices, fromText: (text) => text.trim().toLowerCase() });
}

/** It comes out in milliseconds. */
export function duration(known: Facts) {
  return key(DURATION, { ...known, value: "duration", isDuration: true });
}

export function count(least: number, most: number, known: Facts) {
  const expected = `expected ${least} to ${most}`;
  const fromText = (text: string): number => /^\d+$/.test(text) ? Number(text) : NaN;
  return key(z.int(expected).min(least, expected).max(most, expected), { ...known, value: "count", fromText });
}
