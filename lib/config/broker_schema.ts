import * as z from "zod";
import { isRecord } from "../base/records.ts";
import { choice, filledText, flag, secret, section, text, textList, textMap } from "./fields.ts";

export const HTTP_METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE"] as const;

/** A scheme alone stands for every host. */
export const ANY_HOST = /^https?:\/\/$/i;

/** A value whose `${VAR}` is unset passes here, and fails only when it is used. */
const isUnset = (value: string): boolean => value.includes("${");
const isPrefix = (value: string): boolean =>
  isUnset(value) || (/^https?:\/\/[^\s/\\@?#*]+(\/[^\s\\?#*]*)?$/i.test(value) && URL.canParse(value));
const PREFIX_HINT = "expected a URL such as https://api.example.com/v1, with no user, query or wildcard";

function listOf<T>(item: z.ZodType<T, string>): z.ZodType<T[]> {
  return textList.pipe(z.array(item));
}

const networkFields = {
  follow_redirects: flag.default(false),
  allow_proxy: flag.default(false),
  deny_private_ips: flag.default(true),
};

const headerName = filledText.pipe(z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/, "expected a header name"));
const isMethod = (value: string): boolean => isUnset(value) || /^(GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS)$/.test(value);
const method = z.string().toUpperCase().refine(isMethod, "expected an HTTP method, such as GET");

const credential = z.preprocess(
  (value, context) => {
    // The usual message would show the value, which here is likely the secret itself.
    if (value !== undefined && !isRecord(value)) context.addIssue("expected keys, such as `secret: ${MY_API_KEY}`");
    return value;
  },
  section({ kind: text.optional(), secret: secret.optional(), secret_ref: filledText.optional() })
    .refine((fields) => fields.secret || fields.secret_ref, "it has no secret; add `secret: ${MY_API_KEY}`"),
);

const binding = section({
  inject: section({
    location: choice(["header"]).default("header"),
    name: headerName.default("Authorization"),
    format: choice(["raw", "bearer", "basic"]).optional(),
  }).optional(),
  allow_user_headers: flag.default(false),
  user_header_allowlist: textList.default([]),
});

const authProfile = section({
  credential,
  allow: section({
    url_prefixes: listOf(z.string().refine(isPrefix, PREFIX_HINT)).refine((list) => list.length, "the list is empty"),
    methods: listOf(method).refine((list) => list.length, "the list is empty"),
    ...networkFields,
  }),
  // A binding that is written out has the Go program's defaults. That program has no profile without one.
  bindings: section({ url_fetch: binding.prefault({ allow_user_headers: true }) }, { open: true }).prefault({}),
});
const guardedFetch = section({
  allowed_url_prefixes: listOf(z.string().refine((value) => ANY_HOST.test(value) || isPrefix(value), PREFIX_HINT))
    .default(["https://"]),
  ...networkFields,
}, { ignored: ["resolve_dns"] });

const pattern = section({ name: text.optional(), re: text });

/** The top-level keys of the broker. */
export const brokerFields = {
  secrets: section({
    enabled: flag.default(true),
    allow_profiles: textList.default([]),
    aliases: textMap.default({}),
  }, { open: true }).prefault({}),
  auth_profiles: z.record(z.string(), authProfile, "expected keys with values").default({}),
  guard: section({
    network: section({ url_fetch: guardedFetch.prefault({}) }, { open: true }).prefault({}),
    // It switches approvals and patterns. The network rules hold without it.
    enabled: flag.default(true),
    approvals: section({ enabled: flag.default(false) }, { open: true }).optional(),
    redaction: section({ enabled: flag.default(true), patterns: z.array(pattern, "expected a list").default([]) }, {
      open: true,
    })
      .optional(),
  }, { open: true }).prefault({}),
};

export type AuthProfile = z.output<typeof authProfile>;
