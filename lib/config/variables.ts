import process from "node:process";
import { UsageError } from "../base/errors.ts";
import { isRecord } from "../base/records.ts";
import { formatKey, type KeyPath, valueAt, writtenKey } from "./validate.ts";

const REFERENCE = /\$\{([A-Za-z_][A-Za-z0-9_]*|(?:aws-sm|secret):[^}]*)\}/g;

/** The names of the `${VAR}` references in `template`. */
export function variablesIn(template: string): string[] {
  return [...template.matchAll(REFERENCE)].map(([, name]) => name!);
}

/** Replaces each `${VAR}`. An unset one is an error that names `where` the template stands. */
export function expandVariables(template: string, where: string): string {
  return template.replaceAll(REFERENCE, (reference, name: string) => {
    if (name.includes(":")) {
      const store = name.startsWith("secret:") ? "the Go program's keyring" : "AWS Secrets Manager";
      throw new UsageError(`Cannot use ${where}: ${reference} needs ${store}; pass it as \${VAR} instead`);
    }
    const value = process.env[name];
    if (value === undefined) throw new UsageError(`Cannot use ${where}: the variable ${name} is not set; export it`);
    return value;
  });
}

/** A value whose `${VAR}` is not set. */
export interface Unset {
  path: KeyPath;
  error: UsageError;
}

/** A copy of `tree` with its variables expanded, except at the paths that `keep` accepts and those that are unset. */
export function expandTree(
  tree: unknown,
  source: string,
  keep: (path: KeyPath) => boolean = () => false,
): { expanded: unknown; unset: Unset[] } {
  const unset: Unset[] = [];
  let valuesLeft = 1_000_000;
  const expand = (node: unknown, path: KeyPath): unknown => {
    if (--valuesLeft < 0 || path.length > 64) throw new UsageError(`Invalid ${source}: its aliases expand too far`);
    if (Array.isArray(node)) return node.map((item, index) => expand(item, [...path, index]));
    if (isRecord(node)) {
      return Object.fromEntries(Object.entries(node).map(([key, item]) => [key, expand(item, [...path, key])]));
    }
    if (typeof node !== "string" || !node.includes("${") || keep(path)) return node;
    try {
      return expandVariables(node, `${formatKey(path)} in ${source}`);
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      unset.push({ path, error });
      return node;
    }
  };
  return { expanded: expand(tree, []), unset };
}

/** Makes reading each unset value throw its error, so that only a command that uses the value fails. */
export function failOnUse(parsed: unknown, unset: Unset[]): void {
  for (const { path, error } of unset) {
    let holder = parsed;
    for (const [depth, written] of path.entries()) {
      if (typeof holder !== "object" || holder === null) break;
      const key = written in holder ? written : String(written).toLowerCase();
      if (Object.getOwnPropertyDescriptor(holder, key)?.get) break;
      if (depth < path.length - 1) holder = Reflect.get(holder, key);
      else {
        Object.defineProperty(holder, key, {
          enumerable: true,
          get: (): never => {
            throw error;
          },
        });
      }
    }
  }
}

/** Lays flags over a section. In place and without reading it, since a value that they replace may be unset. */
export function setValues<Section extends object>(section: Section, values: Partial<Section>): void {
  for (const [key, value] of Object.entries(values)) {
    if (value !== undefined) Object.defineProperty(section, key, { value, enumerable: true });
  }
}

/** Takes a value out of the tree, so that its unexpanded text is not held against the schema. */
export function removeValue(tree: unknown, path: KeyPath): void {
  const holder = valueAt(tree, path.slice(0, -1));
  if (isRecord(holder)) Reflect.deleteProperty(holder, writtenKey(holder, path.at(-1)!));
}
