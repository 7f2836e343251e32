// Checks against the Agent Skills specification, https://agentskills.io/specification.
import { Buffer } from "node:buffer";
import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { messageOf, quote } from "../base/errors.ts";
import { isRecord } from "../base/records.ts";
import { likelySpelling } from "../base/spelling.ts";
import { decodeText, MIB, readUserFile } from "../base/text.ts";
import { YamlError } from "../base/yaml.ts";
import { type FrontMatter, parseFrontMatter } from "./front_matter.ts";
import { formatOf, PROSE, SCRIPT } from "./review/formats.ts";
import { lineFinder } from "./review/risk.ts";
import { NOT_UTF8, SKILL_FILE } from "./skill.ts";
import { listFolder, readListedFile } from "./sources/folder.ts";
import { markdownLinks } from "./sources/linked_files.ts";
import { pathProblem } from "./store/names.ts";

const MAX_FILE_BYTES = 16 * MIB;
const MAX_LINES = 500;
const TEXT_LIMITS = { name: 64, description: 1024, compatibility: 500, license: Infinity, "allowed-tools": Infinity };
const FIELDS = [...Object.keys(TEXT_LIMITS), "metadata"];

export interface Problem {
  path: string;
  line: number;
  /** An error breaks a rule of the specification; a warning, its advice. */
  severity: "error" | "warning";
  message: string;
}

type Report = (severity: Problem["severity"], line: number, message: string) => void;

/** Why the specification forbids a name, if it does. */
export function nameProblem(name: string): string | undefined {
  if ([...name].length > TEXT_LIMITS.name) return `is longer than ${TEXT_LIMITS.name} characters`;
  const isValid = /^[\p{L}\p{M}\p{N}]+(-[\p{L}\p{M}\p{N}]+)*$/u.test(name) && name === name.toLowerCase();
  return isValid ? undefined : "must be lower-case letters and digits, with single hyphens between them";
}

export function lintSkill(path: string): Problem[] {
  const problems: Problem[] = [];
  const report: Report = (severity, line, message) => problems.push({ path, line, severity, message });
  if (basename(path) !== SKILL_FILE) report("warning", 1, `Other agents look only for the name ${SKILL_FILE}`);
  try {
    const text = readUserFile(path, "the skill", MAX_FILE_BYTES);
    lintEncoding(text, "error", report);
    const frontMatter = parseFrontMatter(text);
    if (frontMatter) lintFrontMatter(frontMatter, basename(dirname(path)), report);
    else report("error", 1, "No front matter: start with name and description between two --- lines");
    lintBody(text, path, report);
  } catch (error) {
    if (error instanceof YamlError) report("error", error.line, `Invalid front matter: ${error.message}`);
    else report("error", 1, messageOf(error));
  }
  return problems.sort((a, b) => a.line - b.line);
}

/** Checks the other files in the folder of the skill file at `path`. A skill inside it is checked by itself. */
export function lintOtherFiles(path: string): Problem[] {
  const problems: Problem[] = [];
  const isElsewhere = (inner: string, name: string): boolean =>
    inner === path || name.startsWith(".") || existsSync(join(inner, SKILL_FILE));
  try {
    for (const entry of listFolder(dirname(path), isElsewhere)) {
      if (entry.kind !== "file" || entry.size > MAX_FILE_BYTES) continue;
      const file = join(dirname(path), entry.path);
      const report: Report = (severity, line, message) => problems.push({ path: file, line, severity, message });
      const unfit = pathProblem(entry.path);
      if (unfit) report("error", 1, `This file cannot be installed: ${unfit}`);
      const bytes = Buffer.from(readListedFile(file));
      const text = decodeText(bytes);
      if (PROSE.test(file) || SCRIPT.test(file)) lintEncoding(text, "error", report);
      else if (!formatOf(bytes) && !text.includes("\0")) lintEncoding(text, "warning", report);
    }
  } catch (error) {
    problems.push({ path: dirname(path), line: 1, severity: "error", message: `Cannot read: ${messageOf(error)}` });
  }
  return problems;
}

function lintEncoding(text: string, severity: Problem["severity"], report: Report): void {
  const lost = text.search(/[\0\ufffd]/);
  if (lost < 0) return;
  const message = text[lost] === "\0"
    ? `This is ${NOT_UTF8}`
    : "A character is lost (U+FFFD): type it again, and save as UTF-8";
  report(severity, lineFinder(text)(lost), message);
}

function lintFrontMatter(
  { fields, yaml, firstLine, body, strictError }: FrontMatter,
  folder: string,
  report: Report,
): void {
  const lines = yaml.split("\n");
  const keys = lines.map((line) => /^["']?([^\s:"']+)["']? *:/.exec(line)?.[1]);
  const indexOf = (key: string): number => keys.findIndex((written) => written?.toLowerCase() === key);
  const at = (key: string): number => firstLine + indexOf(key);
  if (firstLine > 2) report("error", 1, "The front matter must start on the first line");
  if (strictError) report("error", strictError.line, `Invalid YAML (${strictError.message}): put the value in quotes`);
  for (const key of ["name", "description"]) if (!(key in fields)) report("error", 1, `${key} is missing`);
  for (const [key, value] of Object.entries(fields)) {
    const problem = fieldProblem(key, value, folder);
    if (problem) report(problem[0], at(key), `${key} ${problem[1]}`);
    if ((keys[indexOf(key)] ?? key) !== key) report("error", at(key), `Write the key ${quote(key)} in lower case`);
  }
  if (!strictError && /^[^:]+: +[^\s"'|>].* #/.test(lines[indexOf("description")] ?? "")) {
    report("warning", at("description"), "YAML drops the description from # on: put it in quotes");
  }
  if (!body.trim()) report("warning", firstLine + lines.length - 1, "No instructions follow the front matter");
}

function fieldProblem(key: string, value: unknown, folder: string): [Problem["severity"], string] | undefined {
  if (key === "metadata") {
    if (!isRecord(value)) return ["error", "must hold keys with values"];
    const other = Object.keys(value).find((inner) => typeof value[inner] !== "string");
    return other === undefined ? undefined : ["warning", `should hold only text, and ${quote(other)} does not`];
  }
  if (!FIELDS.includes(key)) {
    const likely = likelySpelling(key, FIELDS);
    const fix = likely ? `did you mean ${quote(likely)}?` : "move it under metadata";
    return ["warning", `is not in the specification: ${fix}`];
  }
  if (value === null || (typeof value === "string" && !value.trim())) return ["error", "is empty"];
  if (typeof value !== "string") return [key === "allowed-tools" ? "warning" : "error", "must be text"];
  const [length, limit] = [[...value.trim()].length, TEXT_LIMITS[key as keyof typeof TEXT_LIMITS]];
  if (length > limit) return ["error", `has ${length} characters; the limit is ${limit}`];
  if (key !== "name") return undefined;
  const problem = nameProblem(value) ??
    (value.normalize() === folder.normalize() ? undefined : `must match the folder's name, ${quote(folder)}`);
  return problem === undefined ? undefined : ["error", `${quote(value)} ${problem}`];
}

function lintBody(text: string, path: string, report: Report): void {
  // Links in code are examples. Blanking keeps the offsets.
  const prose = text.replaceAll(/^ *```[^]*?^ *```|`[^`\n]*`/gm, (code) => code.replaceAll(/[^\n]/g, " "));
  const lineAt = lineFinder(text);
  const url = pathToFileURL(path);
  for (const { path: linked, offset = 0 } of markdownLinks(prose, url, url)) {
    if (linked === undefined || existsSync(join(dirname(path), linked))) continue;
    report("warning", lineAt(offset), `The linked file ${quote(linked)} does not exist`);
  }
  if (lineAt(text.length - 1) > MAX_LINES) {
    report("warning", MAX_LINES + 1, `Longer than ${MAX_LINES} lines: move detail to files that it links to`);
  }
}
