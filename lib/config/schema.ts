import * as z from "zod";
import { resolveUserPath } from "../base/paths.ts";
import { agentSchema, sandboxChoice } from "./agent_schema.ts";
import { brokerFields } from "./broker_schema.ts";
import { count, duration, filledText, flag, section, text, textList } from "./fields.ts";
import { DEFAULT_SKILLS, DEFAULT_STATE_FOLDER } from "./file.ts";
import { llmSchema } from "./llm_schema.ts";
import { toolsSchema } from "./tools_schema.ts";
import { formatKey, type KeyPath } from "./validate.ts";

const folder = filledText.transform((path) => resolveUserPath(path));

const skills = section({
  enabled: flag.default(DEFAULT_SKILLS.enabled),
  dir_name: filledText.default(DEFAULT_SKILLS.dir_name),
  dirs: textList.default(DEFAULT_SKILLS.dirs),
  load: textList.default(DEFAULT_SKILLS.load),
  mode: text.optional(),
}, { open: true })
  // The Go program's older switch. Ignoring it would load skills, and grant their auth profiles.
  .transform(({ mode = "", ...rest }) => ({ ...rest, enabled: rest.enabled && !/^(off|false)$/i.test(mode.trim()) }));

export const configSchema = section({
  version: count.pipe(z.literal(1, "this release reads version 1; upgrade mistermorph")).default(1),
  file_state_dir: folder.prefault(DEFAULT_STATE_FOLDER),
  file_cache_dir: folder.prefault("~/.cache/morph"),
  timeout: duration.prefault("10m"),
  sandbox: sandboxChoice.default("auto"),
  acp: section({ agents: z.array(agentSchema, "expected a list").default([]) }).prefault({}),
  skills: skills.prefault({}),
  ...brokerFields,
  llm: llmSchema.default({ profiles: {} }),
  tools: toolsSchema.prefault({}),
  max_steps: count.refine((steps) => steps > 0, "expected 1 or more").default(15),
  max_token_budget: count.default(0),
  tool_repeat_limit: count.default(3),
  workspace_dir: text.optional(),
  // The Go program's MCP client. Read only to say that its servers are not used.
  mcp: section({ servers: z.array(z.unknown(), "expected a list").optional() }, { open: true }).default({}),
}, { open: true });

/** Reading a value whose `${VAR}` is unset throws a `UsageError`, so read only what is used. Durations are in ms. */
export type Config = z.output<typeof configSchema> & {
  /** The file that was read, or would have been had it existed. */
  file: string;
  /** About keys in it that nothing reads. */
  warnings: string[];
};

/** The keys that the schema types as `secret`. Their `${VAR}` is left for the broker. */
export function isSecretKey(path: KeyPath): boolean {
  return /^(auth_profiles\..+\.credential\.secret|llm\.(profiles\..+\.)?(?<!\.headers\.)api_key)$/i.test(
    formatKey(path),
  );
}
