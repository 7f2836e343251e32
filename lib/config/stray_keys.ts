// Keys that we do not read. One that was ignored in silence could pass for a guard that is not there.
import * as z from "zod";
import { quote } from "../base/errors.ts";
import { isRecord } from "../base/records.ts";
import { likelySpelling } from "../base/spelling.ts";
import { sectionsOf, under, unwrap } from "./shapes.ts";
import { formatKey, type KeyPath } from "./validate.ts";

const GO_MODEL_KEYS = "azure aws bedrock cloudflare cache_key_prefix context_window_tokens supports_image_parts";

/** What the Go program reads or has read at each place, for features that we lack. */
const GO_KEYS: Record<string, string> = {
  "": "admins auto_update bus chat console contacts context_compaction cron discord file_cache heartbeat intent lark " +
    "line logging maep memory mixin multimodal parse_retries plan server slack submit tasks telegram trace user_agent",
  "acp.agents[]": "type",
  "guard": "audit bash dir_name",
  "guard.network.url_fetch": "resolve_dns",
  "llm": `${GO_MODEL_KEYS} image pricing_file`,
  "llm.profiles.<name>": GO_MODEL_KEYS,
  "llm.routes": "addressing awareness decision heartbeat memory_draft plan_create think",
  "secrets": "aws_secrets_manager require_skill_profiles",
  "skills": "auto catalog_limit max_load preview_bytes select_timeout selector_model store",
  "tools": "codemode coder contacts contacts_send image_edit image_generate memory plan_create powershell todo " +
    "todo_update tool_search web_search",
  "tools.bash": "rewrite",
};

/** Flags that people look for in the config. */
const FLAGS = new Map([
  ["readonly", "write `write_roots: []` in a profile under acp.agents, or pass --read-only"],
  ["worktree", "it is no config key: pass --worktree"],
]);

/** Any section that the Go program extends may come to have one of these. */
const COMMON = [
  "dir_name",
  "enabled",
  "format",
  "max_bytes",
  "mode",
  "model",
  "name",
  "profile",
  "timeout",
  "type",
  "url",
];

interface Stray {
  path: KeyPath;
  key: string;
  place: string;
  /** Ours, at that place. */
  siblings: string[];
}

/** A key that is close to one of ours or belongs elsewhere is a problem. Any other gets a warning. */
export function strayKeys(schema: z.ZodType, tree: unknown): { problems: string[]; warnings: string[] } {
  const [problems, warnings]: [string[], string[]] = [[], []];
  for (const stray of straysIn(schema, tree, [], "")) {
    const fix = fixFor(stray, schema);
    if (fix) problems.push(`${formatKey(stray.path)}: unknown key; ${fix}`);
    else warnings.push(`The config key ${quote(formatKey(stray.path))} is unknown, and has no effect`);
  }
  return { problems, warnings };
}

function* straysIn(wrapped: z.core.$ZodType, node: unknown, path: KeyPath, place: string): Generator<Stray> {
  const schema = unwrap(wrapped);
  if (schema instanceof z.ZodArray && Array.isArray(node)) {
    for (const [index, item] of node.entries()) yield* straysIn(schema.element, item, [...path, index], `${place}[]`);
  }
  for (const [written, item] of isRecord(node) ? Object.entries(node) : []) {
    const [key, at] = [written.toLowerCase(), [...path, written]];
    if (schema instanceof z.ZodRecord) yield* straysIn(schema.valueType, item, at, under(place, "<name>"));
    if (!(schema instanceof z.ZodObject) || GO_KEYS[place]?.split(" ").includes(key)) continue;
    if (Object.hasOwn(schema.shape, key)) yield* straysIn(schema.shape[key], item, at, under(place, key));
    else yield { path: at, key, place, siblings: Object.keys(schema.shape) };
  }
}

function fixFor({ key, place, siblings }: Stray, schema: z.ZodType): string | undefined {
  const likely = likelySpelling(key, siblings);
  if (likely) return `did you mean ${quote(likely)}?`;
  if (place && COMMON.includes(key)) return undefined;
  const sections = [...sectionsOf(schema)];
  const ours = sections.flatMap(([, keys]) => keys);
  // Too many ordinary words lie close to a short key.
  const meant = ours.includes(key) ? key : likelySpelling(key, ours.filter((own) => own.length > 6));
  const homes = sections.filter(([, keys]) => keys.includes(meant!)).map(([home]) =>
    home ? `under ${home}` : "at the top"
  );
  if (meant) return `${meant === key ? "it" : quote(meant)} belongs ${homes.join(" or ")}`;
  // As in `sandboxing`. Below the top, `model_x` is more likely a new key of the Go program's.
  const stem = siblings.find((own) => own.length > 4 && key.startsWith(own) && !(place && key[own.length] === "_"));
  return stem ? `did you mean ${quote(stem)}?` : FLAGS.get(likelySpelling(key, FLAGS.keys()) ?? "");
}
