import { COMMAND_RULES, type Rule } from "./command_rules.ts";
import type { Finding } from "./risk.ts";
import { wordSearch } from "./word_search.ts";

/** How far a match may reach to each side of its cue. */
const REACH = 1200;
/** How far from a match `near` is looked for. */
const NEARBY = 400;
/** Keeps a skill that is made of nothing but cues from stalling the review. */
const MAX_CUES = 200_000;
const MAX_EXCERPT = 120;
/** Stands for a line break inside one command, so that patterns see one line and lines can still be counted. */
const JOINT = "\v";

export const FLAT_LINE_END = /[\n\v]/g;

const findCues = wordSearch(COMMAND_RULES.flatMap(({ cues }) => cues));

/** `text` as the rules see it, with the same number of lines. Padding and invisible characters hide nothing. */
export function flatten(text: string): string {
  const plain = /[^\0-\x7f]/.test(text) ? text.replaceAll(/\p{DI}/gu, "").normalize("NFKC") : text;
  return plain.toLowerCase().replaceAll(/\\\r?\n|\|\r?\n(?![\s|])|[\t\v ]{2,}|[\t\v]/g, (found) => {
    if (!found.endsWith("\n")) return " ";
    return found.startsWith("|") ? `|${JOINT}` : JOINT;
  });
}

/** Applies the command rules to flattened text. `effort` counts the cues of a whole skill. */
export function* commandFindings(text: string, effort: { cues: number }): Generator<Finding> {
  const cueOffsets = findCues(text);
  if (cueOffsets.size === 0) return;
  // Data files hold any number of URLs, and checking one costs little.
  for (const [cue, offsets] of cueOffsets) if (cue !== "://") effort.cues += offsets.length;
  if (effort.cues > MAX_CUES) {
    const message = `Not reviewed: the skill has more than ${MAX_CUES} places to check`;
    return yield { severity: "high", rule: "review-limit", offset: 0, message };
  }
  for (const rule of COMMAND_RULES) {
    for (const [start, end] of regionsAround(rule.cues.flatMap((cue) => cueOffsets.get(cue) ?? []))) {
      yield* findingsIn(text.slice(start, end).replaceAll(JOINT, " "), start, rule);
    }
  }
}

function regionsAround(offsets: number[]): [number, number][] {
  const regions: [number, number][] = [];
  for (const offset of offsets.sort((a, b) => a - b)) {
    const last = regions.at(-1);
    if (last && offset - REACH <= last[1]) last[1] = offset + REACH;
    else regions.push([Math.max(0, offset - REACH), offset + REACH]);
  }
  return regions;
}

function* findingsIn(
  region: string,
  start: number,
  { rule, pattern, near, judge, ...usual }: Rule,
): Generator<Finding> {
  pattern.lastIndex = 0;
  for (let match = pattern.exec(region); match; match = pattern.exec(region)) {
    const [from, to] = [match.index, match.index + match[0].length];
    const before = region.slice(Math.max(0, from - NEARBY), from);
    const lineStart = before.slice(before.lastIndexOf("\n") + 1);
    const severity = judge ? judge(match, lineStart) : usual.severity;
    // A harmless match must not swallow the start of a harmful one.
    if (severity !== "high") pattern.lastIndex = from + 1;
    if (!severity || (near && (before + region.slice(from, to + NEARBY)).search(near) < 0)) continue;
    const excerpt = region.slice(from, from + MAX_EXCERPT).trim().split(/[\r\n]/)[0];
    yield {
      severity,
      rule,
      offset: start + from + match[0].search(/\S/),
      end: start + to,
      message: `${usual.message}: ${excerpt}`,
    };
  }
}
