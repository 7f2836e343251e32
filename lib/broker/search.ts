// Finds secrets in text. It is no regular expression because it must also tell where a secret may have begun.
import { Buffer } from "node:buffer";
import { MAX_NESTING, mayEncode, readingsAt, startsEscape } from "./escapes.ts";

export interface Found {
  start: number;
  /** Where the longest whole secret from `start` ends, or -1 if there is none. */
  end: number;
  /** The text ended where a secret from `start` could have gone on. */
  open: boolean;
}

/** Room for a line break and its indent, between two characters of a secret. */
const MAX_GAP = 64;
/** A shorter secret with spaces between its letters could be ordinary words. */
const MIN_SPACED_LENGTH = 12;

/** Letter case and the two base64 alphabets make no difference. */
function fold(code: number): number {
  if (code >= 0x41 && code <= 0x5a) return code + 0x20;
  return code === 0x2d ? 0x2b : code === 0x5f ? 0x2f : code;
}

/** NUL is what UTF-16 puts between ASCII characters. */
function isGap(code: number, form: number[]): boolean {
  return code === 0 || code === 10 || code === 13 || ((code === 32 || code === 9) && form.length >= MIN_SPACED_LENGTH);
}

/** The secret, its UTF-8 bytes, and those in hex and at each alignment of base64. */
function formsOf(secret: string): string[] {
  const bytes = Buffer.from(secret);
  // Only the characters that the secret alone decides: those at its edges depend on its neighbours too.
  const base64 = [0, 1, 2].map((shift) =>
    Buffer.concat([Buffer.alloc(shift), bytes]).toString("base64")
      .slice(Math.ceil(shift * 4 / 3), Math.floor((shift + bytes.length) * 4 / 3))
  );
  const formEncoded = [secret.replaceAll(" ", "+"), secret.replaceAll("+", " ")];
  return [secret, ...formEncoded, bytes.toString("latin1"), bytes.toString("hex"), ...base64];
}

export class SecretSearch {
  /** Each form as folded character codes, by its first. */
  readonly #forms = new Map<number, number[][]>();
  /** By the low bytes of two characters in a row: whether a secret can start there. Most text stops at this. */
  readonly #pairs = new Uint8Array(1 << 16);

  constructor(secrets: string[]) {
    const bytes = Array.from({ length: 256 }, (_, code) => code);
    for (const head of bytes.filter(startsEscape)) {
      for (const next of bytes) if (mayEncode(head, next)) this.#pairs[head << 8 | next] = 1;
    }
    for (const written of new Set(secrets.flatMap(formsOf))) {
      const form = written.split("").map((character) => fold(character.charCodeAt(0)));
      const [first, second] = form as [number, number];
      this.#forms.getOrInsert(first, []).push(form);
      const seconds = bytes.filter((code) =>
        fold(code) === (second & 255) || code === (second & 255) || startsEscape(code) || isGap(code, form)
      );
      for (const head of bytes.filter((code) => fold(code) === first || code === (first & 255))) {
        for (const next of startsEscape(head) ? bytes : seconds) this.#pairs[head << 8 | next] = 1;
        // As in JSON's `\/`.
        this.#pairs[0x5c << 8 | head] = 1;
      }
    }
  }

  /** The first place, at or after `from`, where a secret stands or may have begun. */
  next(text: string, from: number): Found | undefined {
    for (let start = from; (start = skip(this.#pairs, text, start)) < text.length; start++) {
      start = this.#skipBackslashes(text, start);
      const found = this.#at(text, start);
      if (found.open || found.end >= 0) return found;
    }
  }

  /** JSON inside JSON is full of runs of backslashes. What follows a run decides for all of it. */
  #skipBackslashes(text: string, start: number): number {
    let end = start;
    while (end < text.length && text.charCodeAt(end) === 0x5c) end++;
    if (end === start || this.#forms.has(0x5c)) return start;
    const mayStart = end === text.length || this.#pairs[0x5c << 8 | text.charCodeAt(end) & 255];
    return mayStart ? Math.max(start, end - MAX_NESTING - 1) : end;
  }

  #at(text: string, start: number): Found {
    const found = { start, end: -1, open: false };
    const code = text.charCodeAt(start);
    if (!startsEscape(code)) {
      for (const form of this.#forms.get(fold(code)) ?? []) follow(text, form, start + 1, found);
      return found;
    }
    const { readings, unfinished } = readingsAt(text, start);
    found.open = unfinished;
    for (const { code, end } of readings) {
      for (const form of this.#forms.get(fold(code)) ?? []) follow(text, form, end, found);
    }
    return found;
  }
}

/** The first position from `start` whose pair is marked, else that of the last character, which has no pair. */
function skip(pairs: Uint8Array, text: string, start: number): number {
  if (start >= text.length) return start;
  let pair = text.charCodeAt(start) & 255;
  for (let next = start + 1; next < text.length; next++) {
    pair = (pair << 8 | text.charCodeAt(next) & 255) & 0xffff;
    if (pairs[pair] === 1) return next - 1;
  }
  return text.length - 1;
}

/** Follows a form whose first character ends at `from` through every reading of the text, and updates `found`. */
function follow(text: string, form: number[], from: number, found: Found): void {
  let forks: [position: number, matched: number, gap: number][] | undefined;
  let seen: Set<number> | undefined;
  let position = from, matched = 1, gap = 0;
  while (true) {
    const code = position < text.length ? text.charCodeAt(position) : -1;
    if (matched === form.length) found.end = Math.max(found.end, position);
    else if (code < 0) found.open = true;
    else if (startsEscape(code)) {
      // Several readings can meet again; without this a secret full of backslashes would take exponential time.
      const state = (position - from) * form.length + matched;
      if (!seen?.has(state)) {
        (seen ??= new Set()).add(state);
        const { readings, unfinished } = readingsAt(text, position);
        found.open ||= unfinished;
        for (const { code, end } of readings) {
          if (fold(code) === form[matched]) (forks ??= []).push([end, matched + 1, 0]);
          else if (gap < MAX_GAP && isGap(code, form)) (forks ??= []).push([end, matched, gap + 1]);
        }
      }
    } else if (fold(code) === form[matched]) {
      position++, matched++, gap = 0;
      continue;
    } else if (gap < MAX_GAP && isGap(code, form)) {
      position++, gap++;
      continue;
    }
    const fork = forks?.pop();
    if (!fork) return;
    [position, matched, gap] = fork;
  }
}
