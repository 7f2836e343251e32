import * as z from "zod";
import { KIB, MIB } from "../base/text.ts";
import { count, duration, flag, secret, section } from "./fields.ts";

const modelFields = { api_key: secret.optional() };

const llm = section({
  ...modelFields,
  profiles: z.record(z.string(), section(modelFields, { open: true }), "expected keys with values").default({}),
}, { open: true });

const urlFetch = section({
  enabled: flag.default(true),
  timeout: duration.refine((ms) => ms > 0, "expected more than 0s").prefault("30s"),
  max_bytes: count.refine((bytes) => bytes > 0, "expected 1 or more").default(512 * KIB),
  max_bytes_download: count.refine((bytes) => bytes > 0, "expected 1 or more").default(100 * MIB),
}, { open: true });

/** The top-level keys of the parent loop and its tools. */
export const loopFields = {
  llm: llm.prefault({}),
  tools: section({ url_fetch: urlFetch.prefault({}) }, { open: true }).prefault({}),
};
