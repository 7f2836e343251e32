/** Text that a terminal shows and does not obey: controls and direction overrides are spelled out as `\u{1b}`. */
export function printable(text: string): string {
  return text.replaceAll("\r\n", "\n").replaceAll(
    /[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu,
    (character) => `\\u{${character.codePointAt(0)!.toString(16)}}`,
  );
}

export function printableJson(value: unknown, indent = 2): string {
  // JSON.stringify leaves C1 controls as they are, and a terminal obeys some of them.
  const escape = (character: string): string => `\\u00${character.charCodeAt(0).toString(16)}`;
  return `${JSON.stringify(value, null, indent).replaceAll(/[\x7f-\x9f]/g, escape)}\n`;
}
