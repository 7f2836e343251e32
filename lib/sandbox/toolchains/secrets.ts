// Takes the secrets out of a tool's settings. In doubt an entry is left out.
import { ADDRESS, cleanAddresses, holdsToken, type IsKnown, looksRandom } from "./addresses.ts";

const SECRET_WORD =
  /^(auth|authorization|ident|pass|pwd|pat|otp|cookie|bearer|username|.*(token|passw(or)?d|passphrase|secret|credential|key)s?)$/;
/** What has an address for its value is a registry or a scope, whatever it is called. A null stands for the address. */
const NAME_BEFORE_VALUE = /(?<![\w.-])([\w.-]+)["']?\s*[=:](?!\/\/|registry\b|\s*(\{\s*[\w-]+\s*[=:]\s*)?["']?\0)/g;
const FLAG_BEFORE_VALUE = /(?<![\w-])--([\w-]+)["',\s]+[^"',\s\]-]/g;
const ONLY_ADDRESS = /^\s*[=:]?\s*(\{\s*[\w-]+\s*[=:]\s*)?["']?[\w+.-]+:\/\/[^\s"']+["']?\s*\}?\s*([#;].*\s*)?$/;
/** The user names the tables in these, so their names tell nothing. */
const NAMED_TABLES = /^(registries|source|patch|target|profile|repositories|tools)\./;
const KEY = /^\s*(?:-\s+)?((?:"[^"\n]*"|'[^'\n]*'|[^\s="'])+?)\s*(?:=|:(?=\s|$)|\s(?=\s*["'\w]))/;
const SECTION = /^\s*\[+([^\]=,]*)\]+\s*(#.*)?$/;
/** Whatever its key: a switch, or the names of Cargo's own ways to keep a token. */
const HARMLESS = /^\s*[\w.-]+\s*[=:]\s*(true|false|\[?("cargo:[a-z-]+",?\s*)+\]?)\s*$/;
const COMMENT = /^\s*[#;]/;
const INLINE_PAIR = /(?<=[{,])\s*([\w-]+)\s*=\s*("(?:[^"\\]|\\.)*"|'[^']*')\s*,?/g;
const STRING = /"""[^]*?("""|$)|'''[^]*?('''|$)|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[ \t][#;].*/g;

/** `name` is the file's, and tells its format. `only` names all the entries that may stay. */
export function withoutSecrets(name: string, text: string, isKnown: IsKnown, only?: RegExp): string {
  if (isScript(name)) return namesSecret(text) || holdsToken(text) || cleanValue(text, isKnown) !== text ? "" : text;
  return name.endsWith(".xml") ? cleanXml(text, isKnown) : cleanEntries(text, isKnown, only);
}

/** A script is carried whole or not at all. */
export function isScript(name: string): boolean {
  return /\.(gradle|kts)$/.test(name);
}

/** The value without the logins in its URLs, or nothing if it is a secret. */
export function cleanVariable(name: string, value: string, isKnown: IsKnown): string | undefined {
  if (namesSecret(name) && !ONLY_ADDRESS.test(value)) return undefined;
  const rest = /proxy$/i.test(name) ? value.replace(/^(?!.*:\/\/).*@/, "") : withoutSecretOptions(value);
  return rest && cleanValue(rest, isKnown);
}

function namesSecret(text: string): boolean {
  const words = text.replace(/([a-z])([A-Z])/g, "$1 $2").toLowerCase().split(/[^a-z0-9]+/);
  return words.some((word) => SECRET_WORD.test(word));
}

/** Of a comment: one that speaks of a secret in plain words alone gives none away. */
function mayTellSecret(comment: string): boolean {
  return holdsToken(comment) || namesSecret(comment) && /[=:\d"']|\S{20}/.test(comment);
}

function cleanValue(text: string, isKnown: IsKnown): string | undefined {
  const clean = cleanAddresses(text, isKnown);
  const rest = clean.replace(ADDRESS, "\0");
  const names = [...rest.matchAll(NAME_BEFORE_VALUE), ...rest.matchAll(FLAG_BEFORE_VALUE)];
  const isSecret = names.some(([, name]) => namesSecret(name!)) ||
    rest.match(/[A-Za-z0-9]{24,}/g)?.some(looksRandom) || /PRIVATE KEY|Bearer /.test(rest) || isKnown(clean);
  return isSecret ? undefined : clean;
}

/** Of a list of Java's options, only the properties that are secrets go. Nothing is left if all are. */
function withoutSecretOptions(list: string): string | undefined {
  const rest = list.replace(/(?:"[^"]*"|'[^']*'|\\.|\S)+[ \t]*/g, (option) => {
    const name = /^["']?-D([\w.-]+)=/.exec(option)?.[1];
    return name && namesSecret(name) ? "" : option;
  });
  return rest === list ? list : rest.replace(/[ \t]+(?=\r?\n?$)/, "").replace(/^\s+$/, "") || undefined;
}

/** INI, TOML, YAML and Java's properties are all sections, comments and entries that start with their key. */
function cleanEntries(text: string, isKnown: IsKnown, only?: RegExp): string {
  let section = "";
  // What heads a secret, and those below it. They stay only above an address. A section's depth is -1.
  let held: { depth: number; text: string }[] = [];
  return entriesIn(text).map((entry) => {
    const depth = entry.search(/\S/);
    if (depth < 0) return entry;
    if (COMMENT.test(entry)) return only || mayTellSecret(entry) || cleanValue(entry, isKnown) !== entry ? "" : entry;
    const header = SECTION.exec(entry)?.[1];
    held = held.filter((above) => above.depth < depth);
    if (header !== undefined && held.every((above) => above.depth < 0)) {
      [section, held] = [`${header}.`, []];
      if (only?.test(section) === false) return "";
      // A header that went would hand its entries to the section before it.
      const clean = cleanValue(withoutSecretParts(entry), isKnown) ?? "[withheld]\n";
      if (!namesSecret(header) || NAMED_TABLES.test(header)) return clean;
      return (held = [{ depth: -1, text: clean }], "");
    }
    if (HARMLESS.test(entry) && !only && held.length === 0) return entry;
    const key = KEY.exec(entry)?.[1] ?? "";
    const bare = withoutSecretParts(entry);
    const value = bare.slice(depth + key.length);
    const isAllowed = only?.test(section + key) !== false && !(/^["']?\/\//.test(key) && holdsToken(key));
    if (isAllowed && key && ONLY_ADDRESS.test(value)) {
      const clean = cleanValue(bare, isKnown) ?? cleanAddresses(bare.replace(STRING, withoutComment), isKnown);
      const headings = cleanAddresses(held.map(({ text }) => text).join(""), isKnown);
      held = held.map(({ depth }) => ({ depth, text: "" }));
      if (!isKnown(headings + clean)) return headings + clean;
    }
    // Before a colon stands the registry or scope that an entry is for.
    const isSecret = held.length > 0 || namesSecret(key.replace(/:\/\/.*\?.*/, ":").split(":").at(-1)!);
    const [, start = "", options = bare] = /^([\w.]+\s*=\s*)(-.*\r?\n?)$/.exec(bare) ?? [];
    const rest = start ? withoutSecretOptions(options) : bare;
    const clean = isAllowed && !isSecret && rest ? cleanValue(start + rest, isKnown) : undefined;
    if (clean === undefined) held.push({ depth, text: isAllowed && /^\s*:\s*(#.*\s*)?$/.test(value) ? bare : "" });
    return clean ?? "";
  }).join("");
}

/** Without the secrets in an inline table, and a comment that may tell one. */
function withoutSecretParts(entry: string): string {
  return entry.replace(INLINE_PAIR, (pair, name, value) => namesSecret(name) && !ONLY_ADDRESS.test(value) ? "" : pair)
    .replace(/,(\s*\})/g, "$1").replace(STRING, (part) => mayTellSecret(part) ? withoutComment(part) : part);
}

function withoutComment(part: string): string {
  return /^\s/.test(part) ? "" : part;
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
