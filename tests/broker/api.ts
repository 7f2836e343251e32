// A protected API on loopback that echoes its key in many ways, and a config for it.
import { Buffer } from "node:buffer";
import { once } from "node:events";
import { createServer } from "node:http";
import { brotliCompressSync, gzipSync } from "node:zlib";

export const KEY = "sk-live/Zq8+Xw3_Tn5&Rb7=Lm2?Vc9>Hd4";

const escapeEach = (text, escape) => text.replaceAll(/[^a-z0-9]/gi, (character) => escape(character.charCodeAt(0)));

/** Each takes the text around a secret and encodes all of it, as a server would. */
export const ENCODINGS = {
  plain: (text) => text,
  upper: (text) => text.replaceAll(/[a-z]/g, (letter) => letter.toUpperCase()),
  base64: (text) => Buffer.from(text).toString("base64"),
  base64url: (text) => Buffer.from(text).toString("base64url"),
  mime: (text) => ENCODINGS.base64(text).replaceAll(/.{16}/g, "$&\r\n"),
  base64InUrl: (text) => encodeURIComponent(ENCODINGS.base64(text)),
  hex: (text) => Buffer.from(text).toString("hex"),
  hexDump: (text) => ENCODINGS.hex(text).toUpperCase().replaceAll(/../g, "$& "),
  percent: encodeURIComponent,
  percentTwice: (text) => encodeURIComponent(encodeURIComponent(text)),
  form: (text) => new URLSearchParams({ text }).toString(),
  json: (text) => JSON.stringify(text).replaceAll("/", "\\/"),
  jsonTwice: (text) => JSON.stringify(ENCODINGS.json(text)),
  unicode: (text) => escapeEach(text, (code) => `\\u${code.toString(16).padStart(4, "0")}`),
  decimalEntities: (text) => escapeEach(text, (code) => `&#${code};`),
  hexEntities: (text) => escapeEach(text, (code) => `&#x${code.toString(16)};`),
  namedEntities: (text) =>
    text.replaceAll(
      /[&<>"/+_]/g,
      (c) => `&${{ "&": "amp", "<": "lt", ">": "gt", '"': "quot", "/": "sol", "+": "plus", _: "lowbar" }[c]};`,
    ),
  entitiesInJson: (text) => ENCODINGS.namedEntities(text).replaceAll("&", "\\u0026"),
  highlighted: (text) => text.replaceAll(/[^]{5}/g, (piece) => `<b class="k">${ENCODINGS.namedEntities(piece)}</b>`),
};

const ROUTES = {
  echo: ({ response, key }) => response.end(Object.values(ENCODINGS).map((encode) => encode(key)).join(" ~ ")),
  say: ({ response, query }) => response.end(query.get("text")),
  padded: ({ response, key }) => response.end(`0123456789${key} and more`),
  page: ({ response, key }) =>
    response.setHeader("content-type", "text/html").end(
      `<style>p{}</style><script>let a</script><h1>Title</h1><p>${ENCODINGS.highlighted(key)}</p>` +
        '<a href="../docs">Docs</a><table><tr><td>a<td>b<tr><td>c<td>d</table>',
    ),
  nested: ({ response }) => response.setHeader("content-type", "text/html").end(`top${"<div>".repeat(50_000)}`),
  utf16: ({ response, key }) => response.end(Buffer.from(`\ufeffkey: ${key}`, "utf16le")),
  japanese: ({ response }) =>
    response.setHeader("content-type", "text/plain; charset=Shift_JIS").end(Buffer.from("93fa967b", "hex")),
  binary: ({ response, key }) => response.end(Buffer.concat([Buffer.from([0, 255, 254]), Buffer.from(key)])),
  fail: ({ response, key }) => response.writeHead(401, { "content-type": `text/x; k=${key}` }).end(`bad key ${key}`),
  redirect: ({ response, query, key }) =>
    response.writeHead(Number(query.get("status") ?? 302), {
      location: query.get("to").replace("KEY", encodeURIComponent(key)),
    }).end(),
  loop: ({ response }) => response.writeHead(302, { location: "loop" }).end(),
  gzip: ({ response }) => response.setHeader("content-encoding", "gzip").end(gzipSync(Buffer.alloc(4e6, "a"))),
  brotli: ({ response }) => response.setHeader("content-encoding", "br").end(brotliCompressSync("unpacked")),
  broken: ({ response }) => response.writeHead(200, { "content-length": 99 }).write("a", () => response.destroy()),
  hang: ({ response }) => response.write("a"),
};

/** The last path segment picks the answer. `requests` lists what arrived. */
export async function startApi() {
  const requests = [];
  const server = createServer(async (request, response) => {
    const { method, url, headers } = request;
    const seen = { method, url, headers, body: Buffer.concat(await Array.fromAsync(request)).toString() };
    requests.push(seen);
    response.on("close", () => seen.closed = true);
    const { pathname, searchParams: query } = new URL(url, "http://api.test");
    const route = ROUTES[pathname.split("/").at(-1)] ?? (() => response.end("ok"));
    route({ response, query, key: headers.authorization?.replace("Bearer ", "") ?? "none" });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  const close = () => new Promise((done) => server.close(done).closeAllConnections());
  return { port, origin: `http://127.0.0.1:${port}`, requests, close, [Symbol.asyncDispose]: close };
}

/** A config whose profile `api` may GET and POST under `origin`/v1, with the key in `API_KEY`. */
export function apiConfig(origin, { allow, ...profile } = {}) {
  return {
    secrets: { allow_profiles: ["api"] },
    auth_profiles: {
      api: {
        credential: { kind: "api_key", secret: "${API_KEY}" },
        allow: { url_prefixes: [`${origin}/v1`], methods: ["GET", "POST"], deny_private_ips: false, ...allow },
        ...profile,
      },
    },
  };
}
