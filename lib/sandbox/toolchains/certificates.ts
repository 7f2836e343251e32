// The authorities that settings name for a company's registry.
import { homedir } from "node:os";
import { isInsideAny, readSmallFile, trace } from "../links.ts";
import { SYSTEM_FOLDERS } from "../readable.ts";

export function certificatesIn(text: string): string[] {
  return pathsIn(text).filter(isCertificate);
}

/** Each as one word, and as the rest of its line, since a path may hold spaces. */
function pathsIn(text: string): string[] {
  const found = text.matchAll(/(?<![^\s"'=])(~|\$HOME|\$\{HOME\})?(?=(\/[^\s"'/][^\s"']*))(?=([^\r\n"']*))/g);
  return [...found].flatMap(([, home, word, line]) =>
    [...new Set([word!, line!.trimEnd()])].map((path) => (home ? homedir() : "") + path)
  );
}

/** By its content, whatever its name. The system's own are readable anyway. */
function isCertificate(path: string): boolean {
  if (isInsideAny(trace(path).real, SYSTEM_FOLDERS)) return false;
  const content = readSmallFile(path);
  return /^\uFEFF?-*BEGIN (TRUSTED )?CERTIFICATE/m.test(content) && !content.includes("PRIVATE KEY");
}
