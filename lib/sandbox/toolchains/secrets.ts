// Takes the secrets out of a tool's settings. In doubt an entry is left out.

/** Accepts text that holds a secret that we know by its value. */
type IsKnown = (text: string) => boolean;

const SECRET_WORD =
  /^(auth|authorization|ident|pass|pwd|pat|otp|cookie|bearer|username|.*(token|passw(or)?d|passphrase|secret|credential|key)s?)$/;
const NAME_BEFORE_VALUE = /(?<![\w.-])([\w.-]+)["']?\s*[=:](?!\/\/|registry\b)/g;
const KEY = /^\s*(?:-\s+)?((?:"[^"\n]*"|'[^'\n]*'|[^\s="'])+?)\s*(?:=|:(?=\s|$)|\s(?=\s*["'\w]))/;
const SECTION = /^\s*\[+([^\]=,]*)\]+\s*(#.*)?$/;
/** Whatever its key: a switch, or the names of Cargo's own ways to keep a token. */
const HARMLESS = /^\s*[\w.-]+\s*[=:]\s*(true|false|\[?("cargo:[a-z-]+",?\s*)+\]?)\s*$/;
const COMMENT = /^\s*[#;]/;
const URL = /(?<![\w+.-])([\w+.-]+:\/\/)([^\s"'<>/?,|]*)([^\s"'<>?,|]*)(?:\?[^\s"'<>,|]*)?/g;
/** In a URL, even with a slash in its password, and before a proxy's host and port. */
const LOGIN = /(?<=:\/\/)(?:[^\s/]*|[^\s/:]+:(?!\d+[/,|])[^\s@]*)@|(?<=^|[\s=])[\w.%-]+:[^\s@/]+@(?=[\w.-]+:\d)/g;
const INLINE_PAIR = /(?<=[{,])\s*([\w-]+)\s*=\s*("(?:[^"\\]|\\.)*"|'[^']*')\s*,?/g;
const STRING = /"""[^]*?("""|$)|'''[^]*?('''|$)|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|\s#.*/g;

/** `name` is the file's, and tells its format. `only` names all the entries that may stay. */
export function withoutSecrets(name: string, text: string, isKnown: IsKnown, only?: RegExp): string {
  if (isScript(name)) return namesSecret(text) || cleanValue(text, isKnown) !== text ? "" : text;
  return name.endsWith(".xml") ? cleanXml(text, isKnown) : cleanEntries(text, isKnown, only);
}

/** A script is carried whole or not at all. */
export function isScript(name: string): boolean {
  return /\.(gradle|kts)$/.test(name);
}

/** The value without the logins in its URLs, or nothing if it is a secret. */
export function cleanVariable(name: string, value: string, isKnown: IsKnown): string | undefined {
  return namesSecret(name) ? undefined : cleanValue(value, isKnown);
}

function namesSecret(text: string): boolean {
  const words = text.replace(/([a-z])([A-Z])/g, "$1 $2").toLowerCase().split(/[^a-z0-9]+/);
  return words.some((word) => SECRET_WORD.test(word));
}

/** Of a comment: one that speaks of a secret in plain words alone gives none away. */
function mayTellSecret(comment: string): boolean {
  return namesSecret(comment) && /[=:\d"']|\S{20}/.test(comment);
}

/** As a generated token does, and no word, version or name of a file. */
function looksRandom(word: string): boolean {
  return word.length >= 16 && [/[a-z]/, /[A-Z]/, /\d/].every((kind) => kind.test(word));
}

/** A registry's address stays, so that its packages are never looked for elsewhere. */
function cleanValue(text: string, isKnown: IsKnown): string | undefined {
  const clean = text.replace(LOGIN, "").replace(
    URL,
    (_, scheme, host, path: string) =>
      scheme + host + path.replace(/[\w-]+/g, (part) => looksRandom(part) ? "withheld" : part),
  );
  const rest = clean.replace(URL, "");
  const isSecret = [...rest.matchAll(NAME_BEFORE_VALUE)].some(([, name]) => namesSecret(name!)) ||
    rest.match(/[A-Za-z0-9]{24,}/g)?.some(looksRandom) || /PRIVATE KEY|Bearer /.test(rest) || isKnown(clean);
  return isSecret ? undefined : clean;
}

/** INI, TOML, YAML and Java's properties are all sections, comments and entries that start with their key. */
function cleanEntries(text: string, isKnown: IsKnown, only?: RegExp): string {
  let section = "";
  let droppedDepth = Infinity;
  return entriesIn(text).map((entry) => {
    const depth = entry.search(/\S/);
    if (depth < 0) return entry;
    if (COMMENT.test(entry)) return only || mayTellSecret(entry) || cleanValue(entry, isKnown) !== entry ? "" : entry;
    if (depth > droppedDepth) return "";
    const header = SECTION.exec(entry)?.[1];
    if (header !== undefined) section = `${header}.`;
    const key = header === undefined ? KEY.exec(entry)?.[1] ?? "" : "";
    const bare = entry.replace(INLINE_PAIR, (pair, name) => namesSecret(name) ? "" : pair).replace(/,(\s*\})/g, "$1")
      .replace(STRING, (part) => /^\s#/.test(part) && mayTellSecret(part) ? "" : part);
    if (header === undefined && HARMLESS.test(entry) && !only) return (droppedDepth = Infinity, entry);
    // Before a colon stands the registry or scope that an entry is for.
    const isDropped = namesSecret(key.replace(/:\/\/.*\?.*/, ":").split(":").at(-1)!) ||
      only?.test(section + key) === false;
    const clean = isDropped ? undefined : cleanValue(bare, isKnown);
    // A header that went would hand its entries to the section before it.
    if (header !== undefined) return (droppedDepth = Infinity, clean ?? (isDropped ? "" : "[withheld]\n"));
    droppedDepth = clean === undefined ? depth : Infinity;
    return clean ?? "";
  }).join("");
}

/** Lines, joined while a bracket, a long string or a backslash goes on. */
function entriesIn(text: string): string[] {
  const entries: string[] = [];
  let isOpen = false;
  for (const line of text.replace(/^\uFEFF/, "").split(/(?<=\n)/)) {
    entries.push(isOpen ? entries.pop() + line : line);
    const entry = entries.at(-1)!;
    const code = entry.replace(STRING, "");
    isOpen = !COMMENT.test(entry) && (/\\\r?\n$/.test(entry) ||
      [`"""`, "'''"].some((quotes) => entry.split(quotes).length % 2 === 0) ||
      /[=:]\s*[[{]/.test(code) && code.split(/[[{]/).length > code.split(/[\]}]/).length);
  }
  return entries;
}

function cleanXml(text: string, isKnown: IsKnown): string {
  return text.replace(/<!--[^]*?-->|<servers\b[^>]*(?<!\/)>[^]*?<\/servers\s*>/g, "")
    .replace(/<([\w.:-]+)(?:\s[^<>]*)?>((?:[^<]|<!\[CDATA\[[^]*?\]\]>)*)<\/\1\s*>/g, (element, name, value) => {
      const clean = cleanVariable(name, value, isKnown);
      return clean === undefined ? "" : element.replace(value, () => clean);
    });
}
