// The index says which files outside its folder an agent may read, and an agent can write the index. So a path that is
// new in it counts only if the entry holds the file's content, which nobody can give without having read the file.
import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, readlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { writeFileAtomically } from "../base/atomic_write.ts";
import { MIB } from "../base/text.ts";
import { ifReachable, statOf, trace } from "../sandbox/links.ts";

const MAX_BYTES = 256 * MIB;
const SHA1_DIGITS = 40;

export interface Entry {
  path: string;
  /** Of the content that the index gives it. */
  id: string;
  isIgnored: boolean;
}

export const recordsIn = (stateFolder: string): string => join(stateFolder, "tracked");

/** The file that lists the paths of a checkout that are known to be tracked by the user's will. */
export function recordOf(top: string, stateFolder: string): string {
  return join(recordsIn(stateFolder), `${digest("sha256", top)}.v1`);
}

/** The files that may have been put in the index to get at them. `save` must run before an agent can write the index. */
export function vouchFor(entries: Entry[], record: string): { doubted: string[]; save(): void } {
  const recorded = statOf(record) && readFileSync(record, "utf8");
  // With no record, no agent has yet written this index from a subfolder.
  const known = recorded === undefined ? undefined : new Set(recorded.split("\0"));
  const [vouched, doubted]: [string[], string[]] = [[], []];
  for (const entry of entries) {
    const { path, isIgnored } = entry;
    if (!isIgnored && (known?.has(path) ?? true)) vouched.push(path);
    else if (!isShowable(path)) continue;
    else if (!holdsContent(entry)) doubted.push(path);
    else if (!isIgnored) vouched.push(path);
  }
  const text = vouched.join("\0");
  return {
    doubted,
    save() {
      if (text === recorded) return;
      mkdirSync(dirname(record), { recursive: true, mode: 0o700 });
      writeFileAtomically(record, text, 0o600);
    },
  };
}

function isShowable(path: string): boolean {
  const stats = statOf(path);
  return !!stats && (stats.isFile() || stats.isSymbolicLink()) && trace(dirname(path)).real === dirname(path);
}

/** Git is not asked: it trusts the times in the index, and would run a filter that the agent chose. */
function holdsContent({ path, id }: Entry): boolean {
  const stats = statOf(path);
  const content = stats && stats.size < MAX_BYTES &&
    ifReachable(() => stats.isFile() ? readFileSync(path) : Buffer.from(readlinkSync(path)));
  if (!content) return false;
  const isStored = (blob: Buffer): boolean =>
    digest(id.length === SHA1_DIGITS ? "sha1" : "sha256", `blob ${blob.length}\0`, blob) === id;
  return isStored(content) || isStored(lfsPointerTo(content)) ||
    isStored(Buffer.from(content.toString("latin1").replaceAll("\r\n", "\n"), "latin1"));
}

function lfsPointerTo(content: Buffer): Buffer {
  const version = "https://git-lfs.github.com/spec/v1";
  return Buffer.from(`version ${version}\noid sha256:${digest("sha256", content)}\nsize ${content.length}\n`);
}

function digest(algorithm: string, ...parts: (string | Buffer)[]): string {
  return parts.reduce((hash, part) => hash.update(part), createHash(algorithm)).digest("hex");
}
