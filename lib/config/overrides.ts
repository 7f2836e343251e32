import process from "node:process";
import * as z from "zod";
import { isRecord } from "../base/records.ts";
import { hasVariablesUnder, OVERRIDE_PREFIX } from "./file.ts";
import { unwrap } from "./shapes.ts";
import { writtenKey } from "./validate.ts";

/**
 * Lays the `MISTER_MORPH_*` variables over `tree`, in place, and returns the names of those it used.
 * The variable of `llm.api_key` is `MISTER_MORPH_LLM_API_KEY`.
 */
export function applyOverrides(tree: Record<string, unknown>, schema: z.ZodType, prefix = OVERRIDE_PREFIX): string[] {
  if (!hasVariablesUnder(prefix)) return [];
  return fieldsOf(schema, tree).flatMap(([field, fieldSchema]) => {
    const name = `${prefix}_${field.toUpperCase().replaceAll(/[^A-Z0-9]/g, "_")}`;
    const key = String(writtenKey(tree, field));
    const inner = unwrap(fieldSchema);
    if (inner instanceof z.ZodObject || inner instanceof z.ZodRecord) {
      const branch = tree[key] ?? {};
      const used = isRecord(branch) ? applyOverrides(branch, inner, name) : [];
      if (used.length) tree[key] = branch;
      return used;
    }
    // As in the Go program, an empty variable overrides nothing.
    if (!process.env[name]) return [];
    tree[key] = process.env[name];
    return [name];
  });
}

function fieldsOf(schema: z.core.$ZodType, tree: Record<string, unknown>): [string, z.core.$ZodType][] {
  const inner = unwrap(schema);
  if (inner instanceof z.ZodRecord) return Object.keys(tree).map((key) => [key, inner.valueType]);
  return inner instanceof z.ZodObject ? Object.entries(inner.shape) : [];
}
