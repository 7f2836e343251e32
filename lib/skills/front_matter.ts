import { isRecord } from "../base/records.ts";
import { KIB } from "../base/text.ts";
import { parseYaml, YamlError } from "../base/yaml.ts";
import type { Skill } from "./skill.ts";

export const MAX_FRONT_MATTER_BYTES = 64 * KIB;

const OPENING = /^\s*---[ \t]*(?:\r\n?|\n)/;
const CLOSING = /^(?:---|\.\.\.)[ \t]*$/m;
/** A top-level `key: text` that is not a block or a list, with the lines that continue it. */
const INLINE_VALUE = /^([\w-]+):[ \t]+(?![\s|>[{])(.+(?:\n[ \t]+\S.*)*)/gm;
const FLAT_LINE = /^([a-z][a-z_-]*): ([A-Za-z\u3001-\ud7ff][ -~\xa1-\u2027\u3000-\ud7ff\uff01-\uffee]*)$/;
/** Text in which YAML sees a comment, a key, padding, or a value of another type. */
const NOT_FLAT = /: | #|[: ]$|^(?:true|false|null)$/i;

export interface FrontMatter {
  /** By lower-case key. */
  fields: Record<string, unknown>;
  yaml: string;
  /** The file's line on which `yaml` starts. */
  firstLine: number;
  body: string;
  /** Why strict YAML readers reject it, if it was only readable with its values taken as plain text. */
  strictError?: YamlError;
}

/** `undefined` when the file has none. Throws a `YamlError` with the file's line number. */
export function parseFrontMatter(text: string): FrontMatter | undefined {
  const opening = OPENING.exec(text)?.[0];
  if (opening === undefined) return undefined;
  const firstLine = opening.split(/\r\n?|\n/).length;
  const rest = text.slice(opening.length);
  const closing = CLOSING.exec(rest);
  if (!closing || closing.index > MAX_FRONT_MATTER_BYTES) {
    throw new YamlError(`no closing --- within ${MAX_FRONT_MATTER_BYTES / KIB} KiB`, firstLine - 1);
  }
  const yaml = rest.slice(0, closing.index).replaceAll(/\r\n?/g, "\n");
  const body = rest.slice(closing.index + closing[0].length);
  try {
    return { fields: fieldsOf(yaml), yaml, firstLine, body };
  } catch (error) {
    if (!(error instanceof YamlError)) throw error;
    const strictError = new YamlError(error.message, error.line + firstLine - 1);
    try {
      return { fields: fieldsOf(quotePlainValues(yaml.replaceAll("\xa0", " "))), yaml, firstLine, body, strictError };
    } catch {
      throw strictError;
    }
  }
}

function fieldsOf(yaml: string): Record<string, unknown> {
  const flat = flatFields(yaml);
  if (flat) return flat;
  const tree = parseYaml(yaml) ?? {};
  if (!isRecord(tree)) throw new YamlError("expected keys with values, such as `name: my-skill`", 1);
  return Object.fromEntries(Object.entries(tree).map(([key, value]) => [key.toLowerCase(), value]));
}

/** Most front matter is a few lines of plain text. Taking those directly spares the YAML parser's warm-up. */
function flatFields(yaml: string): Record<string, string> | undefined {
  const fields: Record<string, string> = {};
  for (const line of yaml.split("\n")) {
    if (line === "") continue;
    const match = FLAT_LINE.exec(line);
    if (!match || NOT_FLAT.test(match[2]!) || Object.hasOwn(fields, match[1]!)) return undefined;
    fields[match[1]!] = match[2]!;
  }
  return fields;
}

/** People write `description: Use when: x`, which YAML forbids and most agents accept. */
function quotePlainValues(yaml: string): string {
  return yaml.replaceAll(INLINE_VALUE, (entry, key: string, value: string) => {
    const text = value.split("\n").map((line) => line.trim()).join(" ");
    return isYaml(entry) ? entry : `${key}: ${JSON.stringify(text)}`;
  });
}

function isYaml(text: string): boolean {
  try {
    parseYaml(text);
    return true;
  } catch {
    return false;
  }
}

export type Metadata = Pick<Skill, "name" | "description" | "auth_profiles">;

export function metadataOf(fields: Record<string, unknown>, folderName: string): Metadata {
  return {
    name: scalarText(fields.name) || folderName,
    description: scalarText(fields.description),
    auth_profiles: declaredList(fields, "auth_profiles"),
  };
}

/** A list at the top level or under `metadata`, where the Agent Skills specification allows only text. */
function declaredList(fields: Record<string, unknown>, key: string): string[] {
  const values = [fields[key], isRecord(fields.metadata) ? fields.metadata[key] : undefined];
  const items = values.flatMap((value) => Array.isArray(value) ? value : scalarText(value).split(/[\s,]+/));
  return [...new Set(items.map(scalarText).filter(Boolean))];
}

function scalarText(value: unknown): string {
  return value === undefined || typeof value === "object" ? "" : String(value).trim();
}
