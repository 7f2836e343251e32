// Reads archive members into memory for the review. Nothing is unpacked to disk, and what an archive declares about
// sizes and counts is not trusted.
import { Buffer } from "node:buffer";
import { buffer } from "node:stream/consumers";
import { gunzipSync, inflateRawSync } from "node:zlib";
import { extract } from "tar-stream";
import { fromBufferPromise, parseExtraFields } from "yauzl";

const [ZIP_ENTRY, ZIP_END] = ["PK\x01\x02", "PK\x05\x06"];
const ZIP_COMMENT_OFFSET = 20;
/** Where an entry of the list has the lengths of its name and its extra fields, and the name itself. */
const [NAME_LENGTH_OFFSET, EXTRAS_LENGTH_OFFSET, NAME_OFFSET] = [28, 30, 46];

export type ArchiveFormat = "zip" | "gzip" | "tar";

export interface Member {
  name: string;
  /** Throws if it is damaged, encrypted, or longer than `maxBytes`. */
  read(maxBytes: number): Buffer | Promise<Buffer>;
}

/** Throws where the archive is damaged, after the members that come before. */
export function membersOf(bytes: Buffer, format: ArchiveFormat, name: string): AsyncIterable<Member> | Member[] {
  if (format !== "gzip") return format === "zip" ? zipMembers(bytes) : tarMembers(bytes);
  const inner = name.split(/[/!]/).at(-1)!.replace(/\.gz$/i, "").replace(/\.tgz$/i, ".tar");
  return [{ name: inner, read: (maxOutputLength) => gunzipSync(bytes, { maxOutputLength }) }];
}

/** The library has no code for this, only its message. */
export function needsPassword(error: unknown): boolean {
  return error instanceof Error && /^(it is encrypted|strong encryption)/.test(error.message);
}

/** Whether a zip has a list of files, from which another program may get more than we did. */
export function hasFileList(bytes: Buffer): boolean {
  return bytes.includes(ZIP_END);
}

// `unzip` overlooks bytes after the end, a wrong count of files and broken extra fields, so none may hide a file.
async function* zipMembers(bytes: Buffer): AsyncGenerator<Member> {
  const end = bytes.lastIndexOf(ZIP_END);
  if (end < 0) throw new Error("it has no list of files");
  const bare = Buffer.concat([bytes.subarray(0, end + ZIP_COMMENT_OFFSET), Buffer.alloc(2)]);
  const zip = await fromBufferPromise(bare, { decodeStrings: false, validateEntrySizes: false });
  if (Number(zip.readEntryCursor) === end) return;
  zip.entryCount = Infinity;
  blankBrokenExtras(bare, Number(zip.readEntryCursor));
  for await (const entry of zip.eachEntry()) {
    const read = async (maxOutputLength: number): Promise<Buffer> => {
      if (entry.isEncrypted()) throw new Error("it is encrypted");
      if (!entry.canDecodeFileData()) throw new Error(`it uses compression method ${entry.compressionMethod}`);
      const { fileDataStart } = await zip.readLocalFileHeaderPromise(entry, { minimal: true });
      const packed = bytes.subarray(fileDataStart, fileDataStart + entry.compressedSize);
      return entry.isCompressed() && packed.length ? inflateRawSync(packed, { maxOutputLength }) : packed;
    };
    yield { name: entry.fileNameRaw.toString(), read };
    const next = Number(zip.readEntryCursor);
    if (bytes.toString("latin1", next, next + ZIP_ENTRY.length) !== ZIP_ENTRY) return;
    blankBrokenExtras(bare, next);
  }
}

function blankBrokenExtras(zip: Buffer, entry: number): void {
  const start = entry + NAME_OFFSET + zip.readUInt16LE(entry + NAME_LENGTH_OFFSET);
  const extras = zip.subarray(start, start + zip.readUInt16LE(entry + EXTRAS_LENGTH_OFFSET));
  try {
    parseExtraFields(extras);
  } catch {
    extras.fill(0);
  }
}

async function* tarMembers(bytes: Buffer): AsyncGenerator<Member> {
  const tar = extract();
  tar.end(bytes);
  for await (const entry of tar) {
    const { name, size, type } = entry.header;
    if (size && type !== "directory") yield { name, read: () => buffer(entry) };
  }
}
