// Takes logins and tokens out of addresses. The host stays, so that a registry's packages are never looked for elsewhere.

/** Accepts text that holds a secret that we know by its value. */
export type IsKnown = (text: string) => boolean;

export const ADDRESS = /(?<![\w+.-])([\w+.-]+:\/\/)([^\s"'<>/?,|]*)([^\s"'<>?,|]*)(?:\?[^\s"'<>,|]*)?/g;
const WITHHELD = "withheld";
/** Its name may be a mail address, and its password may hold a slash. */
const LOGIN = /(?<=:\/\/)(?:[^\s/:[]+:(?!\d+[/,|]|\/\/)[^\s@]*@(?:[^\s/]*@)?|[^\s/]*@)/g;
/** A proxy needs no scheme. It is told by its key, or by a host that no package's version looks like. */
const PROXY_LOGIN = /(proxy["']?(?:[ \t]*[=:]|[ \t])[ \t]*["']?)(?![^\s"']*:\/\/)[^\s"']+@/gi;
const BARE_LOGIN = /(?<=^|[\s="'])[\w.%@-]+:[^\s@/]+@(?=[\w.-]+:\d|[\w.-]+\.[a-z]{2,}\b)/g;
const HEX_TOKEN = /[\da-f]{32}|[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/i;

export function cleanAddresses(text: string, isKnown: IsKnown): string {
  return text.replace(LOGIN, "").replace(PROXY_LOGIN, "$1").replace(BARE_LOGIN, "").replace(
    ADDRESS,
    (_, scheme, host, path: string) => {
      const clean = path.replace(/[\w-]+/g, (part) => isToken(part) || isKnown(part) ? WITHHELD : part);
      return scheme + host + (isKnown(clean) ? `/${WITHHELD}` : clean);
    },
  );
}

/** Whether an address other than a proxy's holds a login or a token. */
export function hasSecretAddress(text: string, isKnown: IsKnown): boolean {
  return text.split("\n").some((line) => !/^[\s\w-]*proxy\s*=/i.test(line) && cleanAddresses(line, isKnown) !== line);
}

/** The addresses in a cleaned text that lost a part of their path. */
export function alteredAddresses(clean: string): string[] {
  return [...clean.matchAll(ADDRESS)].filter(([, , , path]) => path!.includes(WITHHELD)).map(([address]) => address);
}

/** For where a hash has no business, as in a registry's path or in a comment. */
export function holdsToken(text: string): boolean {
  return !!text.match(/[\w-]{16,}/g)?.some(isToken);
}

function isToken(word: string): boolean {
  return HEX_TOKEN.test(word) || looksRandom(word);
}

/** As a generated token does, and no word, version or name of a file. */
export function looksRandom(word: string): boolean {
  return word.length >= 16 && [/[a-z]/, /[A-Z]/, /\d/].every((kind) => kind.test(word)) && !isPhrase(word);
}

/** As `CompanyPackages2024`: long pieces, most of which can be spoken. */
function isPhrase(word: string): boolean {
  const pieces = word.match(/[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+/g)!;
  const spoken = pieces.filter((piece) => /[a-z]{3}/.test(piece) && /^(?!.*[^aeiouy]{5}).*[aeiouy]/i.test(piece));
  return word.length >= 3.5 * pieces.length && spoken.join("").length >= 0.6 * word.replace(/[^a-z]/gi, "").length;
}
