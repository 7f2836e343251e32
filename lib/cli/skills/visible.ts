/** What a terminal would obey or not show, except line ends, tabs, and the selector that colours an emoji. */
const UNSEEN = /(\p{Emoji}\ufe0f)|[^\P{Cc}\n\t]|[\p{DI}\p{Zl}\p{Zp}]/gu;

/** Untrusted text with every control and invisible character spelled out, as `\u{200b}`. */
export function visible(text: string): string {
  const lines = text.replaceAll("\r\n", "\n");
  if (!/[^\n\t -~]/.test(lines)) return lines;
  return lines.replaceAll(UNSEEN, (found, emoji) => emoji ?? `\\u{${found.codePointAt(0)!.toString(16)}}`);
}

/** The same, on one line, so that it cannot pose as a line of ours. */
export function visibleLine(text: string): string {
  return visible(text).replaceAll("\n", "\\n");
}
