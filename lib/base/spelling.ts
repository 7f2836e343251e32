import leven from "leven";
import { quote } from "./errors.ts";

/** `read_only`, `read-only` and `readOnly` come out the same. */
export const withoutStyle = (word: string): string => word.toLowerCase().replaceAll(/[-_\s]/g, "");

/** The candidate that `word` is most likely a misspelling of, if any is close. */
export function likelySpelling(word: string, candidates: Iterable<string>): string | undefined {
  let best: string | undefined;
  let bestDistance = word.length > 5 ? 3 : 2;
  for (const candidate of candidates) {
    const [typed, meant] = [withoutStyle(word), withoutStyle(candidate)];
    const edits = leven(typed, meant);
    // Two letters typed in the wrong order are one slip, though they take two edits.
    const distance = edits === 2 && [...typed].sort().join() === [...meant].sort().join() ? 1 : edits;
    if (distance < bestDistance) [best, bestDistance] = [candidate, distance];
  }
  return best;
}

/** The end of a message about an unknown name: its likely spelling, else all the choices. */
export function suggest(word: string, candidates: string[]): string {
  const likely = likelySpelling(word, candidates);
  return likely ? `did you mean ${quote(likely)}?` : `expected one of ${candidates.join(", ")}`;
}
