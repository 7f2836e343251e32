import * as z from "zod";
import { choice, count, duration, secret, section, text, textList, textMap } from "./fields.ts";

/** The Go program's example config writes `""` for a key that is not set. */
function unlessBlank<T>(schema: z.ZodType<T>): z.ZodOptional<z.ZodType<T | undefined>> {
  return z.preprocess((value) => value === "" ? undefined : value, schema.optional()).optional();
}

const word = unlessBlank(text.transform((value) => value.trim()));

/** None has a default here: a profile takes what it lacks from the top level. */
const fields = {
  inference_provider: word,
  provider: word,
  model: word,
  endpoint: word,
  api_key: secret.optional(),
  headers: textMap.optional(),
  request_timeout: unlessBlank(duration),
  temperature: unlessBlank(text.transform(Number).pipe(z.number("expected a number").min(0, "expected 0 or more"))),
  reasoning_effort: unlessBlank(choice(["none", "minimal", "low", "medium", "high", "xhigh", "max"])),
  reasoning_budget_tokens: unlessBlank(count),
  max_output_tokens: unlessBlank(count),
  cache_ttl: word,
  tools_emulation_mode: word,
};
const route = z.preprocess(
  (value) => typeof value === "string" ? { profile: value } : value,
  section({
    profile: word,
    candidates: z.array(section({ profile: text, weight: count.default(1) }), "expected a list").optional(),
    fallback_profiles: textList.optional(),
  }, { open: true }),
);

export const llmSchema = section({
  ...fields,
  profiles: z.record(z.string(), section(fields, { open: true }), "expected keys with values").default({}),
  routes: section({ main_loop: route.optional() }, { open: true }).optional(),
}, { open: true });
export type ModelConfig = z.output<z.ZodObject<typeof fields>>;
