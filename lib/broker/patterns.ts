// `guard.redaction.patterns`. RE2 is the Go program's syntax, and no text can make it backtrack.
import { RE2JS } from "re2js";
import { messageOf, quote, UsageError } from "../base/errors.ts";
import { type Patterns, REDACTED } from "./redactor.ts";

/** The usual ways to match a line break on purpose. */
const SPANS_LINES = /\n|\\n|\(\?[imU]*s|\\s\\S|\\S\\s/;

/** Throws a `UsageError` for an expression that is not valid. */
export function compilePatterns(expressions: string[]): Patterns {
  const compiled = expressions.map(compile);
  return {
    spanLines: expressions.some((expression) => SPANS_LINES.test(expression)),
    redact(text) {
      // All see the same text: replacing one's match first could break another's and leave part of it.
      const matches = compiled.flatMap((pattern) => matchesOf(pattern, text)).sort((a, b) => a.start - b.start);
      let safe = "", copied = 0;
      for (const { start, end } of matches) {
        if (start >= copied) safe += text.slice(copied, start) + REDACTED;
        copied = Math.max(copied, end);
      }
      return safe + text.slice(copied);
    },
  };
}

function compile(expression: string): RE2JS {
  try {
    return RE2JS.compile(expression);
  } catch (cause) {
    throw new UsageError(`Cannot use ${quote(expression)} in guard.redaction.patterns: ${messageOf(cause)}`, { cause });
  }
}

function matchesOf(pattern: RE2JS, text: string): { start: number; end: number }[] {
  // Most text has no match, and to learn that is several times quicker than to look for where.
  if (!pattern.test(text)) return [];
  const matches = [];
  for (const matcher = pattern.matcher(text); matcher.find();) {
    if (matcher.end() > matcher.start()) matches.push({ start: matcher.start(), end: matcher.end() });
  }
  return matches;
}
