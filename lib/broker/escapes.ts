// The ways in which one character is written in a URL, in JSON or source code, and in HTML.

/** One way to read the text at some position: the character that it stands for, and where the next one starts. */
export interface Reading {
  code: number;
  end: number;
}

interface Escape {
  /** What follows the first character. */
  whole: RegExp;
  /** What may be left of that when the text ends early. */
  begun: RegExp;
  decode(match: RegExpExecArray): number | undefined;
}

export const MAX_NESTING = 8;
const CONTROLS: Record<string, string> = { n: "\n", r: "\r", t: "\t" };
const ENTITY_NAMES = (
  "excl quot num dollar percnt amp apos lpar rpar ast plus comma hyphen period sol colon semi lt equals gt quest " +
  "commat lbrack bsol rbrack hat lowbar grave lbrace vert rbrace tilde lsqb rsqb lcub rcub verbar nbsp newline"
).split(" ");
const ENTITY_VALUES = "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~[]{}| \n";

const ESCAPES = new Map<number, Escape>([
  [0x25, { whole: /[\da-f]{2}/iy, begun: /[\da-f]?$/iy, decode: ([hex]) => parseInt(hex, 16) }],
  [0x5c, {
    whole: /u([\da-fA-F]{4})|x([\da-fA-F]{2})|[nrt -/:-@[-`{-~]/y,
    begun: /([ux][\da-f]{0,3})?$/iy,
    decode: ([all, long, short]) =>
      all.length > 1 ? parseInt(long ?? short!, 16) : (CONTROLS[all] ?? all).charCodeAt(0),
  }],
  [0x26, {
    whole: /(?:#(\d{1,7})|#x([\da-f]{1,6})|([a-z]{2,7}));/iy,
    begun: /#?[\da-z]{0,7}$/iy,
    decode: ([, decimal, hex, name]) =>
      name
        ? ENTITY_VALUES[ENTITY_NAMES.indexOf(name.toLowerCase())]?.charCodeAt(0)
        : parseInt(hex ?? decimal!, hex ? 16 : 10),
  }],
  // A tag shows as nothing, which is how NUL is treated.
  [0x3c, { whole: /[/a-z!][^<>]{0,200}>/iy, begun: /([/a-z!][^<>]{0,200})?$/iy, decode: () => 0 }],
]);

/** Whether a character is `%`, `\`, `&` or `<`. */
export function startsEscape(code: number): boolean {
  return code === 0x25 || code === 0x5c || code === 0x26 || code === 0x3c;
}

/** Whether text that begins with these two characters can read as anything but the first, or else the second. */
export function mayEncode(first: number, second: number): boolean {
  if (first === 0x5c) return second === 0x75 || second === 0x78 || startsEscape(second);
  return first === 0x25 || first === 0x26;
}

/**
 * Each reading of the text at `start`. Escapes nest: `%252F` reads as `%`, as a longer `%`, and as `/`.
 * `unfinished` says that more text could add another.
 */
export function readingsAt(text: string, start: number): { readings: Reading[]; unfinished: boolean } {
  let last: Reading = { code: text.charCodeAt(start), end: start + 1 };
  const readings = [last];
  for (let escape; readings.length <= MAX_NESTING && (escape = ESCAPES.get(last.code));) {
    escape.whole.lastIndex = escape.begun.lastIndex = last.end;
    const match = escape.whole.exec(text);
    if (!match) return { readings, unfinished: escape.begun.test(text) };
    const code = escape.decode(match);
    if (code === undefined) break;
    readings.push(last = { code, end: escape.whole.lastIndex });
  }
  return { readings, unfinished: false };
}
