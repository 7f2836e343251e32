// The text of a git config file, as git reads it. Git's own parser would cost a process for each file.

export interface Setting {
  /** `section.name` or `section.subsection.name`. Only the subsection keeps its capitals. */
  key: string;
  /** A key with no value means `true`, and is given as that. */
  value: string;
  /** Where it lies in the text. */
  start: number;
  end: number;
}

const ESCAPE = String.raw`\\(?:[tbn"\\]|\r?\n|$)`;
const VALUE = String.raw`(?:[^"\\\n#;]|${ESCAPE}|"(?:[^"\\\n]|${ESCAPE})*")*`;
const TOKEN = new RegExp(
  [
    // The byte-order mark, in text that was decoded as UTF-8 or byte for byte.
    String.raw`^\uFEFF|^\xEF\xBB\xBF|[ \t\r\n]+|[#;][^\n]*`,
    String.raw`\[([A-Za-z\d.-]+)(?:[ \t\r]+"((?:[^"\\\n]|\\[^\n])*)")?\]`,
    String.raw`([A-Za-z][A-Za-z\d-]*)[ \t]*(?:=(${VALUE})(?=[#;\n]|$)|(?=\r?\n|$))`,
  ].join("|"),
  "gy",
);
const ESCAPED: Record<string, string> = { t: "\t", b: "\b", n: "\n", '"': '"', "\\": "\\" };

/** The settings in order, up to the first thing that is not understood. */
export function parseConfig(text: string): { settings: Setting[]; isWhole: boolean } {
  const settings: Setting[] = [];
  let [prefix, end] = ["", 0];
  for (const { 0: token, 1: section, 2: subsection, 3: name, 4: value, index: start } of text.matchAll(TOKEN)) {
    end = start + token.length;
    if (section) {
      prefix = `${section.toLowerCase()}.${subsection === undefined ? "" : `${subsection.replace(/\\([^])/g, "$1")}.`}`;
    } else if (name) {
      settings.push({
        key: prefix + name.toLowerCase(),
        value: value === undefined ? "true" : decode(value),
        start,
        end,
      });
    }
  }
  // For git a null character ends a key early, which makes it another key.
  return { settings, isWhole: end === text.length && !text.includes("\0") };
}

/** The text with these keys given these values, at its end. A key with no values is removed. */
export function withSettings(text: string, changes: Map<string, string[]>): string {
  let result = text;
  for (const { key, start, end } of parseConfig(text).settings.toReversed()) {
    if (changes.has(key)) result = result.slice(0, start) + result.slice(end);
  }
  let [added, current] = ["", ""];
  for (const [key, values] of changes) {
    const [, section, subsection, name] = /^([^.]*)\.(?:(.*)\.)?([^.]*)$/s.exec(key) ?? [];
    const header = `[${section}${subsection === undefined ? "" : ` "${subsection.replace(/["\\]/g, "\\$&")}"`}]\n`;
    for (const value of name ? values : []) {
      added += `${header === current ? "" : current = header}\t${name} = ${encode(value)}\n`;
    }
  }
  if (!added) return result;
  // A backslash at the end would carry the last value on into what is added.
  return result + (/\\\r?\n?$/.test(result) ? "\n\n" : /[^\n]$/.test(result) ? "\n" : "") + added;
}

function decode(raw: string): string {
  let [value, space, isQuoted] = ["", "", false];
  for (const [piece] of raw.matchAll(/\\(?:\r?\n|.)?|"|[ \t\r]+|[^\\" \t\r]+/g)) {
    if (!isQuoted && /^[ \t\r]/.test(piece)) {
      if (value) space += piece;
      continue;
    }
    if (piece === '"') isQuoted = !isQuoted;
    value += space + (piece === '"' ? "" : piece[0] === "\\" ? ESCAPED[piece[1]!] ?? "" : piece);
    space = "";
  }
  return value;
}

function encode(value: string): string {
  return /^[\w@:/.+*=-]+$/.test(value) ? value : `"${value.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
}
