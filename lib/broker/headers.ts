import { Buffer } from "node:buffer";
import { Failure, quote, UsageError } from "../base/errors.ts";
import type { AuthProfile } from "../config/broker_schema.ts";

type Binding = AuthProfile["bindings"]["url_fetch"];

const ORDINARY = ["accept", "accept-language", "content-type", "user-agent", "if-none-match", "if-modified-since"];
const CREDENTIAL = /authoriz|^(x-)?auth(entication)?($|-)|cookie|token|api-?key|secret|password/;
/** These would change where a request goes, what it does or how it is framed, behind the checks. */
const ROUTING = new RegExp(
  "^(host|forwarded|connection|upgrade|te|expect|content-length|(transfer|accept)-encoding|proxy-.*|" +
    "x-(forwarded|original|rewrite)-.*|x-(http-)?method(-override)?)$",
);
const PRINTABLE = /^[\t -~]*$/;

/** The caller's headers with lower-case names. Throws if one may not be set. `binding` is the profile's, if any. */
export function checkHeaders(headers: Record<string, string>, binding?: Binding): Record<string, string> {
  return Object.fromEntries(
    Object.entries(headers).map(([written, value]) => {
      const name = written.trim().toLowerCase();
      const why = PRINTABLE.test(value) ? objectionTo(name, binding) : "its value is not printable ASCII";
      if (why) throw new Failure("denied", `Cannot set the header ${quote(written)}: ${why}`);
      return [name, value];
    }),
  );
}

function objectionTo(name: string, binding?: Binding): string | undefined {
  // CGI servers read `_` as `-`.
  const read = name.replaceAll("_", "-");
  if (CREDENTIAL.test(read) || read === binding?.inject?.name.toLowerCase().replaceAll("_", "-")) {
    return "credentials come only from an auth profile";
  }
  if (ROUTING.test(read)) return "it would change how the request is sent";
  if (binding && /(^|-)range$/.test(read)) return "with an auth profile, an echoed key could come back in slices";
  if (binding && !binding.allow_user_headers) {
    return "the auth profile has allow_user_headers off; leave it out, and a body still gets its Content-Type";
  }
  const allowed = [...ORDINARY, ...binding?.user_header_allowlist.map((extra) => extra.toLowerCase()) ?? ["range"]];
  if (allowed.includes(name)) return undefined;
  return `the headers allowed are ${allowed.join(", ")}${binding ? "; user_header_allowlist adds more" : ""}`;
}

/** The header that carries the secret of the profile `id`. */
export function credentialHeader(id: string, { inject }: Binding, secret: string): Record<string, string> {
  const { name, format = "raw" } = inject ?? { name: "Authorization", format: "bearer" };
  const value = { raw: secret, bearer: `Bearer ${secret}`, basic: `Basic ${Buffer.from(secret).toString("base64")}` };
  if (!PRINTABLE.test(value[format])) {
    throw new UsageError(`Cannot use the auth profile ${quote(id)}: its secret has a line break or is not ASCII`);
  }
  return { [name.toLowerCase()]: value[format] };
}
