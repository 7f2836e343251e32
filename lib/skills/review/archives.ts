// Reads archive members into memory for the review. Nothing is unpacked to disk, and declared sizes are not trusted.
import type { Buffer } from "node:buffer";
import { gunzipSync, inflateRawSync } from "node:zlib";

const ZIP_END = "PK\x05\x06";
const ZIP_ENTRY = 0x02014b50;
const [STORED, DEFLATED] = [0, 8];
const TAR_BLOCK = 512;

export interface Member {
  name: string;
  /** Throws if it is damaged, or longer than `maxBytes`. `undefined` when it is encrypted. */
  read(maxBytes: number): Buffer | undefined;
}

/** Throws when the archive is damaged. */
export function membersOf(bytes: Buffer, format: "zip" | "gzip" | "tar", name: string): Iterable<Member> {
  if (format !== "gzip") return format === "zip" ? zipMembers(bytes) : tarMembers(bytes);
  const inner = name.split(/[/!]/).at(-1)!.replace(/\.gz$/i, "").replace(/\.tgz$/i, ".tar");
  return [{ name: inner, read: (maxOutputLength) => gunzipSync(bytes, { maxOutputLength }) }];
}

function* zipMembers(bytes: Buffer): Generator<Member> {
  const end = bytes.lastIndexOf(ZIP_END);
  if (end < 0) throw new Error("it has no list of files");
  let entry = bytes.readUInt32LE(end + 16);
  if (entry !== end && bytes.readUInt32LE(entry) !== ZIP_ENTRY) throw new Error("its list of files is misplaced");
  while (bytes.readUInt32LE(entry) === ZIP_ENTRY) {
    const field = (offset: number): number => bytes.readUInt16LE(entry + offset);
    const [flags, method, size] = [field(8), field(10), bytes.readUInt32LE(entry + 20)];
    const header = bytes.readUInt32LE(entry + 42);
    const read = (maxOutputLength: number): Buffer | undefined => {
      if (flags & 1) return undefined;
      if (method !== STORED && method !== DEFLATED) throw new Error(`it uses compression method ${method}`);
      const start = header + 30 + bytes.readUInt16LE(header + 26) + bytes.readUInt16LE(header + 28);
      const packed = bytes.subarray(start, start + size);
      return method === STORED || size === 0 ? packed : inflateRawSync(packed, { maxOutputLength });
    };
    yield { name: bytes.toString("utf8", entry + 46, entry + 46 + field(28)), read };
    entry += 46 + field(28) + field(30) + field(32);
  }
}

function* tarMembers(bytes: Buffer): Generator<Member> {
  for (let header = 0; header + TAR_BLOCK <= bytes.length;) {
    const field = (offset: number, length: number): string =>
      bytes.toString("utf8", header + offset, header + offset + length).split("\0")[0]!;
    const size = Number(`0o0${field(124, 12).trim()}`);
    if (Number.isNaN(size)) throw new Error("a file's size is not a number");
    const content = bytes.subarray(header + TAR_BLOCK, header + TAR_BLOCK + size);
    if (size > 0) yield { name: field(0, 100), read: () => content };
    header += TAR_BLOCK * (1 + Math.ceil(size / TAR_BLOCK));
  }
}
