import { createHash } from "node:crypto";
import { Failure, quote } from "../../base/errors.ts";
import { decodeText, MIB } from "../../base/text.ts";
import { YamlError } from "../../base/yaml.ts";
import { type Metadata, metadataOf, parseFrontMatter } from "../front_matter.ts";
import type { Risk } from "../review/risk.ts";
import { foldName, NOT_UTF8 } from "../skill.ts";
import { checkFilePath, folderNameOf } from "../store/names.ts";
import type { Source } from "./source.ts";

const MAX_FILES = 10_000;
const MAX_SKILL_BYTES = 256 * MIB;
const MAX_INSTALL_BYTES = 1024 * MIB;

export interface FetchOptions {
  /** For each file. */
  maxBytes: number;
  /** For each download or git fetch. */
  timeoutMs: number;
  signal: AbortSignal;
  /** Told how a fetch is going, and `undefined` when it has ended. */
  onProgress: (progress?: { what: string; bytes: number }) => void;
}

export interface SkillFile {
  bytes: Uint8Array;
  sha256: string;
  executable: boolean;
}

export interface Contents {
  /** By path in the skill. */
  files: Map<string, SkillFile>;
  /** About what was left out. */
  risks: Risk[];
}

/** A skill that a source offers. Only its SKILL.md has been fetched. */
export interface Candidate extends Metadata {
  text: string;
  source: Source;
  commit?: string;
  /** Fetches the other files. SKILL.md is not fetched again. */
  collect(): Promise<Contents>;
}

/** A whole skill in memory. These bytes are reviewed, and these bytes are written. */
export type Bundle = Omit<Candidate, "collect"> & Contents;

export function skillFile(bytes: Uint8Array, executable: boolean): SkillFile {
  return { bytes, executable, sha256: createHash("sha256").update(bytes).digest("hex") };
}

/** The metadata of a fetched SKILL.md, with a `name` that is safe as a folder's. */
export function describe(bytes: Uint8Array, folderName: string): Metadata & { text: string } {
  const text = decodeText(bytes);
  if (!text.trim()) throw new Failure("invalid_skill", "The SKILL.md is empty");
  if (text.includes("\0")) throw new Failure("invalid_skill", `The SKILL.md is ${NOT_UTF8}`);
  try {
    const metadata = metadataOf(parseFrontMatter(text)?.fields ?? {}, folderName);
    return { ...metadata, name: folderNameOf(metadata.name), text };
  } catch (cause) {
    if (!(cause instanceof YamlError)) throw cause;
    throw new Failure("invalid_skill", `Invalid front matter, line ${cause.line}: ${cause.message}`, { cause });
  }
}

/** Gives the check that each file of one skill must pass, by its path and size. */
export function admission(skill: string, maxBytes: number): (path: string, size: number) => void {
  const seen = new Set<string>();
  let total = 0;
  const refuse = (why: string): Failure => new Failure("refused", `Cannot install ${quote(skill)}: ${why}`);
  return (path, size) => {
    checkFilePath(path);
    if (seen.has(foldName(path))) throw refuse(`${quote(path)} differs from another file only in letter case`);
    if (seen.add(foldName(path)).size > MAX_FILES) throw refuse(`it has more than ${MAX_FILES} files`);
    if (size > maxBytes) throw refuse(`${quote(path)} is over ${maxBytes} bytes; raise --max-bytes to allow it`);
    if ((total += size) > MAX_SKILL_BYTES) throw refuse(`it is larger than ${MAX_SKILL_BYTES / MIB} MiB`);
  };
}

function sizeOf({ files }: Contents): number {
  return [...files.values()].reduce((sum, { bytes }) => sum + bytes.length, 0);
}

export interface Collected {
  bundles: Bundle[];
  /** Why each of the others cannot be installed, by name. */
  refusals: Map<string, string>;
}

/** Among several skills, one whose files are refused stops no other. */
export async function collectAll(candidates: Candidate[]): Promise<Collected> {
  const bundles: Bundle[] = [];
  const refusals = new Map<string, string>();
  let total = 0;
  for (const { collect, ...candidate } of candidates) {
    try {
      bundles.push({ ...candidate, ...await collect() });
    } catch (error) {
      if (candidates.length === 1 || !(error instanceof Failure && error.code === "refused")) throw error;
      refusals.set(candidate.name, error.message);
      continue;
    }
    if ((total += sizeOf(bundles.at(-1)!)) > MAX_INSTALL_BYTES) {
      throw new Failure("refused", `Cannot install over ${MAX_INSTALL_BYTES / MIB} MiB at once: choose with --skill`);
    }
  }
  return { bundles, refusals };
}
