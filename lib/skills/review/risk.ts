export const SEVERITIES = ["high", "medium", "low"] as const;
export type Severity = typeof SEVERITIES[number];

export interface Risk {
  severity: Severity;
  rule: string;
  /** A member of an archive reads `archive.zip!member`. */
  file: string;
  /** 1-based; 1 for a finding about a whole file. */
  line: number;
  message: string;
}

/** A risk at an offset of the text that was searched. */
export interface Finding extends Pick<Risk, "severity" | "rule" | "message"> {
  offset: number;
  /** Where the match ends, for one that prose could merely mention. */
  end?: number;
}

/** Gives the line number of an offset. Lines are counted once, and only if asked for. */
export function lineFinder(text: string, lineEnd = /\n/g): (offset: number) => number {
  let ends: number[] | undefined;
  return (offset) => {
    ends ??= Array.from(
      text.matchAll(text.includes("\n") || !text.includes("\r") ? lineEnd : /\r/g),
      ({ index }) => index,
    );
    let [low, high] = [0, ends.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (ends[middle]! < offset) low = middle + 1;
      else high = middle;
    }
    return low + 1;
  };
}
