import type { Buffer } from "node:buffer";

export type Format = "executable" | "zip" | "gzip" | "tar" | "7z" | "rar" | "packed" | "media";

export const PROSE = /\.(md|mdx|markdown|txt)$/i;
export const MARKDOWN = /\.(md|mdx|markdown)$/i;
export const SCRIPT = /\.(sh|bash|zsh|py|[cm]?[jt]s|rb|pl|ps1|bat|cmd)$/i;

/** By a file's first bytes, as hex. Names are no evidence. */
const SIGNATURES: [Format, RegExp][] = [
  // ELF, Mach-O, Java, WebAssembly, Dalvik, Lua, a static library, Python bytecode.
  [
    "executable",
    /^(7f454c46|feedfac[ef]|c[ef]faedfe|cafebab[ef]|0061736d|6465780a30|1b4c7561|213c617263683e|..0[a-f]0d0a0[0-3]000000)/,
  ],
  ["zip", /^504b(0304|0506)/],
  ["gzip", /^1f8b08/],
  ["7z", /^377abcaf271c/],
  ["rar", /^526172211a07/],
  // xz, bzip2, zstd.
  ["packed", /^(fd377a585a00|425a683.314159|28b52ffd)/],
  // PNG, JPEG, GIF, RIFF, PDF, fonts, icons, MP3, Ogg, MP4.
  [
    "media",
    /^(89504e47|ffd8ff|47494638|52494646|25504446|00010000|4f54544f|774f46(46|32)|74746366|00000100|494433|4f676753|.{8}66747970)/,
  ],
];

export function formatOf(bytes: Buffer): Format | undefined {
  const start = bytes.toString("hex", 0, 16);
  // A Windows program starts with two letters, so its header has to confirm it.
  if (start.startsWith("4d5a") && bytes.subarray(0, 64).includes(0)) return "executable";
  if (bytes.toString("latin1", 257, 262) === "ustar" && bytes.subarray(0, 257).includes(0)) return "tar";
  return SIGNATURES.find(([, signature]) => signature.test(start))?.[0];
}

/** Whether a 7z or RAR archive says that it is encrypted. */
export function declaresEncryption(bytes: Buffer, format: Format): boolean {
  if (format === "7z") return bytes.subarray(-4096).includes("06f10701", 0, "hex");
  if (format !== "rar") return false;
  // RAR 5 starts with an encryption header or gives a file an encryption record. RAR 4 sets a flag on either.
  if (bytes[6] === 1) return bytes[13] === 4 || /^(..)*?3001000[13]0f/.test(bytes.toString("hex", 0, 1024));
  return ((bytes[10] ?? 0) & 0x80) !== 0 || ((bytes[23] ?? 0) & 0x04) !== 0;
}

/** The shortest stretch of text that could be a harmful command. */
const MIN_STRETCH = 12;
const IS_READABLE = Uint8Array.from({ length: 256 }, (_, byte) => +/[\t-\r -~]/.test(String.fromCharCode(byte)));

/** The stretches of readable text in binary data, one a line. */
export function readableStretches(bytes: Buffer): string {
  const stretches: string[] = [];
  // Every stretch that is long enough covers one of these probes.
  for (let probe = MIN_STRETCH - 1; probe < bytes.length; probe += MIN_STRETCH) {
    if (!IS_READABLE[bytes[probe]!]) continue;
    let start = probe;
    let end = probe;
    while (start > 0 && IS_READABLE[bytes[start - 1]!]) start--;
    while (end < bytes.length && IS_READABLE[bytes[end]!]) end++;
    if (end - start >= MIN_STRETCH) stretches.push(bytes.toString("latin1", start, end));
    probe = end;
  }
  return stretches.join("\n");
}
