import * as z from "zod";
import { KIB, MIB } from "../base/text.ts";
import { count, duration, filledText, flag, section, text, textList } from "./fields.ts";

const OPEN = { open: true };

const on = flag.default(true);
const off = flag.default(false);
const bytes = count.refine((value) => value > 0, "expected 1 or more");
const timeout = duration.refine((ms) => ms > 0, "expected more than 0s").default(30_000);
const paths = textList.default([]);

/** A name to pass on from our own environment, or a name with its value. */
const variable = z.preprocess(
  (value) => typeof value === "string" ? { name: value } : value,
  section({ name: filledText, value: text.optional() }),
);

export const toolsSchema = section({
  read_file: section({ enabled: on, max_bytes: bytes.default(256 * KIB), deny_paths: paths }, OPEN).prefault({}),
  write_file: section({ enabled: on, max_bytes: bytes.default(512 * KIB) }, OPEN).prefault({}),
  bash: section({
    enabled: on,
    timeout,
    max_output_bytes: bytes.default(256 * KIB),
    deny_paths: paths,
    path_extra: paths,
    injected_env_vars: z.array(variable, "expected a list").default([]),
    confirm: off,
  }, OPEN).prefault({}),
  url_fetch: section({
    enabled: on,
    timeout,
    max_bytes: bytes.default(512 * KIB),
    max_bytes_download: bytes.default(100 * MIB),
  }, OPEN).prefault({}),
  spawn: section({ enabled: on, max_depth: count.default(2) }, OPEN).prefault({}),
  acp_spawn: section({ enabled: off }, OPEN).prefault({}),
}, OPEN);
