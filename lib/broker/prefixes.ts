import { ANY_HOST } from "../config/broker_schema.ts";

const MAX_DECODINGS = 4;

/** Whether a URL, as it is sent, has the prefix's scheme, host, port and path segments, and stays under them. */
export function matchesPrefix(url: URL, prefix: string): boolean {
  if (ANY_HOST.test(prefix)) return `${url.protocol}//` === prefix.toLowerCase();
  const base = new URL(prefix);
  const folder = base.pathname.replace(/\/+$/, "");
  if (url.origin !== base.origin || !`${url.pathname}/`.startsWith(`${folder}/`)) return false;
  return folder === "" || !mayClimb(url.pathname.slice(folder.length));
}

/**
 * Whether some server could read a `..` segment in this path. Servers decode once or more, take `\` for `/`, drop
 * `;parameters` and trailing spaces, and fold look-alike characters. An encoded slash alone is fine: ids hold them.
 */
function mayClimb(path: string): boolean {
  for (let round = 0; round <= MAX_DECODINGS; round++) {
    if (/(^|[/\\])[\s+]*\.\.[\s.+]*($|[/\\;?#])|\p{Cc}|%u[\da-f]{4}/iu.test(path)) return true;
    let decoded: string;
    try {
      decoded = path.replaceAll(/(%[\da-f]{2})+/gi, decodeURIComponent).normalize("NFKC");
    } catch {
      // It is not UTF-8, like the overlong dot `%c0%ae`.
      return true;
    }
    if (decoded === path) return false;
    path = decoded;
  }
  return true;
}
