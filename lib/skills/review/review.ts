import { Buffer, isUtf8 } from "node:buffer";
import { hasCode, messageOf } from "../../base/errors.ts";
import { decodeText, KIB, MIB } from "../../base/text.ts";
import { metadataOf, parseFrontMatter } from "../front_matter.ts";
import type { Contents, SkillFile } from "../sources/bundle.ts";
import type { ArchiveFormat } from "./archives.ts";
import { commandFindings, FLAT_LINE_END, flatten } from "./commands.ts";
import { declaresEncryption, type Format, formatOf, MARKDOWN, PROSE, readableStretches, SCRIPT } from "./formats.ts";
import { commentFindings, invisibleFindings } from "./hidden_text.ts";
import { mentionTest, runsPage } from "./quotations.ts";
import { type Finding, lineFinder, type Risk, SEVERITIES, type Severity } from "./risk.ts";

const MAX_UNPACKED_BYTES = 256 * MIB;
/** Charged against that limit too, so that it also bounds the number of members. */
const MEMBER_COST_BYTES = 1024;
const DAMAGE_COST_BYTES = 8 * MIB;
const MAX_ARCHIVE_DEPTH = 4;
/** For one rule and severity in one file. More would only bury the others. */
const MAX_REPEATS = 10;
const BYTECODE = /\.(py[co]|jsc|scpt)$/i;

interface Review {
  risks: Risk[];
  /** How much more may be unpacked from this skill's archives. */
  room: number;
  cues: number;
  /** Whether the skill's pages are only there to be read. */
  hasInertPages(): boolean;
}

/** Reads every file of a skill, whole, as untrusted. The worst risks come first. */
export async function reviewSkill({ files, risks }: Contents): Promise<Risk[]> {
  let isInert: boolean | undefined;
  const hasInertPages = (): boolean => isInert ??= ![...files].some(mayRunPage);
  const review = { risks: [...risks], room: MAX_UNPACKED_BYTES, cues: 0, hasInertPages };
  for (const [file, { bytes }] of files) {
    await reviewFile(review, file, Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length), 0);
  }
  const rank = ({ severity }: Risk): number => SEVERITIES.indexOf(severity);
  return review.risks.sort((a, b) =>
    rank(a) - rank(b) || (a.file === b.file ? a.line - b.line : a.file < b.file ? -1 : 1)
  );
}

function mayRunPage([file, { bytes, executable }]: [string, SkillFile]): boolean {
  return (executable && MARKDOWN.test(file)) || isOpened(formatOf(Buffer.from(bytes.subarray(0, KIB)))) ||
    runsPage(flatten(decodeText(bytes)));
}

function isOpened(format?: Format): format is ArchiveFormat {
  return format === "zip" || format === "gzip" || format === "tar";
}

async function reviewFile(review: Review, file: string, bytes: Buffer, depth: number): Promise<void> {
  const report = reporter(review, file);
  const format = formatOf(bytes);
  if (format === "executable" || BYTECODE.test(file)) {
    return report("high", "executable", "A compiled program or bytecode, which cannot be reviewed");
  }
  if (depth === 0 && /\/skill\.md$/i.test(file)) report("medium", "nested-skill", nestedSkillNote(bytes));
  const isUtf16 = /^(fffe|feff)/.test(bytes.toString("hex", 0, 2));
  const isText = isUtf16 || PROSE.test(file) || SCRIPT.test(file) || (isUtf8(bytes) && format !== "tar");
  if (isText) reviewText(review, file, decodeText(bytes));
  // A shell runs the lines of any file, whatever its first bytes claim.
  if (isUtf16 || (!isText && format !== "tar")) reviewStretches(review, file, bytes);
  if (isOpened(format)) {
    await reviewArchive(review, file, bytes, format, depth);
  } else if (format && declaresEncryption(bytes, format)) {
    report("high", "encrypted-archive", "It needs a password, so it cannot be reviewed");
  } else if (format && format !== "media") {
    report("medium", "unreadable-archive", "Only zip, tar and gzip archives are opened for review");
  } else if (!format && !isText) report("low", "binary", "Binary data of an unknown kind");
}

async function reviewArchive(
  review: Review,
  file: string,
  bytes: Buffer,
  format: ArchiveFormat,
  depth: number,
): Promise<void> {
  const { hasFileList, membersOf, needsPassword } = await import("./archives.ts");
  const report = reporter(review, file);
  const unreadable = (why: string): void => report("high", "unreadable-archive", `It cannot be reviewed: ${why}`);
  const locked = (what: string): void =>
    report("high", "encrypted-archive", `${what} needs a password, so it cannot be reviewed`);
  if (depth === MAX_ARCHIVE_DEPTH) return unreadable(`archives nest more than ${MAX_ARCHIVE_DEPTH} deep`);
  let damage: unknown;
  try {
    for await (const { name, read } of membersOf(bytes, format, file)) {
      try {
        const content = await read(Math.max(review.room, 1));
        review.room -= content.length + MEMBER_COST_BYTES;
        if (review.room >= 0) await reviewFile(review, `${file}!${name}`, content, depth + 1);
      } catch (error) {
        if (needsPassword(error)) return locked(name);
        review.room -= hasCode(error, "ERR_BUFFER_TOO_LARGE") ? Infinity : DAMAGE_COST_BYTES;
        damage ??= error;
      }
      if (review.room < 0) return unreadable(`the skill's archives unpack to over ${MAX_UNPACKED_BYTES / MIB} MiB`);
    }
  } catch (error) {
    if (needsPassword(error)) return locked("It");
    if (format === "zip" && hasFileList(bytes)) return unreadable(`its list of files is damaged (${messageOf(error)})`);
    damage ??= error;
  }
  if (!damage) return;
  report("medium", "unreadable-archive", `Part of it cannot be reviewed: ${messageOf(damage)}`);
  // `tar` goes on past a damaged header.
  if (format === "tar") reviewStretches(review, file, bytes);
}

function reviewStretches(review: Review, file: string, bytes: Buffer): void {
  record(review, file, commandFindings(flatten(readableStretches(bytes)), review), () => 1);
}

function nestedSkillNote(bytes: Buffer): string {
  try {
    const { auth_profiles } = metadataOf(parseFrontMatter(decodeText(bytes))?.fields ?? {}, "");
    return `Loads as one more skill. Auth profiles: ${auth_profiles.join(", ") || "none"}`;
  } catch (error) {
    return `One more skill, which will not load: ${messageOf(error)}`;
  }
}

function reporter({ risks }: Review, file: string): (severity: Severity, rule: string, message: string) => void {
  return (severity, rule, message) => risks.push({ severity, rule, file, line: 1, message });
}

function reviewText(review: Review, file: string, text: string): void {
  const flat = flatten(text);
  record(review, file, invisibleFindings(text, PROSE.test(file)), lineFinder(text));
  const lineAt = lineFinder(flat, FLAT_LINE_END);
  const findings = commandFindings(flat, review);
  record(review, file, MARKDOWN.test(file) ? withMentionsLowered(review, file, flat, findings) : findings, lineAt);
  if (PROSE.test(file)) record(review, file, commentFindings(flat), lineAt);
}

function* withMentionsLowered(
  review: Review,
  file: string,
  flat: string,
  findings: Iterable<Finding>,
): Generator<Finding> {
  const isMention = mentionTest(flat, !/(^|\/)skill\.md$/i.test(file));
  for (const finding of findings) {
    const isLowered = finding.severity === "high" && isMention(finding) && review.hasInertPages();
    yield isLowered ? { ...finding, severity: "medium", message: `Only mentioned. ${finding.message}` } : finding;
  }
}

function record(
  { risks }: Review,
  file: string,
  findings: Iterable<Finding>,
  lineAt: (offset: number) => number,
): void {
  const reported = new Map<string, Set<number>>();
  for (const { severity, rule, offset, message } of findings) {
    const lines = reported.getOrInsert(rule + severity, new Set());
    const line = lineAt(offset);
    if (lines.size === MAX_REPEATS || lines.has(line)) continue;
    lines.add(line);
    risks.push({ severity, rule, file, line, message });
  }
}
