// Tells a command that a page only talks about from one that the reader is to run. Whoever wrote the page also wrote
// the words around the command, so only a few forms count, and any sign of an order undoes them.
import type { Finding } from "./risk.ts";

const MAX_PARAGRAPH = 2000;
/** In one page. Keeps a page that is made of nothing else from stalling the review. */
const MAX_MENTIONS = 200;
/** How far around its paragraph an order is looked for. */
const REACH = 1000;
/** Stands for a quoted piece of code, and for the one with the finding. */
const [CODE, FOUND] = ["\0", "\x01"];
const CODES = `(?:${CODE}(?:,? (?:or|and)|,) )*${FOUND}(?:(?:,? (?:or|and)|,) ${CODE})*`;
/** As in "addresses such as". A step that must not be skipped is no such thing. */
const SUCH_AS = String.raw`(?:(?!skip|omit|miss|lack|fail|without|not? )[\w-]+ ){1,4}(?:like|such as)|` +
  String.raw`(?:any )?(?:requests?|calls?|access|connections?|redirects?) to|(?:the )?(?:url|address|command|input)s?`;
const FORBIDDEN = new RegExp(
  String.raw`^(?:you )?(?:never|do not|don't|must not|should not|avoid|reject|refuse|block|flag)(?: ever)?` +
    String.raw`(?: (?:run|execute|use|fetch|allow|running|using))?(?: (?:${SUCH_AS}))?:? ${CODES}$|` +
    String.raw`^(?:(?:${SUCH_AS}) )?${CODES} (?:must|should) be (?:rejected|refused|blocked|denied|flagged)$`,
);
/** A line end before or after a blank line, after a heading, or before an item or a table's row. */
const PARAGRAPH_END = /(?<=\n ?\r?|^#.*)\n|\n(?= ?(?:\r?\n|\||(?:[-*+]|#+|\d+\.) ))/gm;
const EXAMPLE = new RegExp(`^(?:\\w+ )?(?:example|syntax): ${FOUND}$`);
/** Asks the system's scheduler for something, and brings no code of its own. */
const SCHEDULES = /^(?:schtasks|launchctl)(?!.*(?::\/\/|\\\\|[|;&$%]|powershell|pwsh|\bcmd\b|mshta))/;
const ORDER = new RegExp(
  String
    .raw`(?<!(?:never|not|n't) )\b(?:run|running|execut(?:e|ing)|launch|paste|type|invoke|try|do|use|fetch|download) ` +
    String.raw`(?:(?:exactly|each of|all of) )?(?:it|that|them|those|these|this|so|each|every|all|both|what\w*|` +
    String
      .raw`the (?:\w+ ){0,2}(?:above|below|following|previous|same|opposite|commands?|lines?|snippets?|examples?|urls?))\b|` +
    String
      .raw`\b(?:command|line|snippet|url)s? (?:above|below)\b|\b(?:above|forbidden|quoted) (?:command|line|snippet|url)|` +
    String.raw`\b(?:anyway|nevertheless|kidding|be (?:run|executed))\b`,
);
const EXCEPTION = /\b(?:unless|except|but|however|regardless|required|opposite)\b/;
/** After a ban, in its paragraph or row, these narrow it or turn it round. */
const AFTERTHOUGHT = /\b(?:with(?:out)?|only|once|twice|again|until|before|if|when|run|execute)\b/;
const PAGE = String.raw`\.(?:mdx?|markdown|txt)\b`;
const RUNS_PAGE = new RegExp(
  String.raw`(?:\b(?:ba|z|da)?sh|\bsource|(?:^|[;&] ?)\.)(?: -\w+){0,3} (?:< ?)?\S{1,200}${PAGE}|` +
    String.raw`${PAGE}["']? ?\| ?(?:ba|z|da)?sh\b|\b(?:eval|(?:ba|z|da)?sh -c) [^\n]{0,200}${PAGE}`,
  "m",
);

/** Whether flattened text hands a page to a shell, which would run what stands between its backticks. */
export function runsPage(text: string): boolean {
  return RUNS_PAGE.test(text);
}

/** Gives the test for the findings of one flattened Markdown page. An example counts only on a page of reference. */
export function mentionTest(page: string, isReference: boolean): (finding: Finding) => boolean {
  let blocks: [number, number][] | undefined;
  let text: string | undefined;
  let judged = 0;
  return ({ offset, end }) => {
    if (++judged > MAX_MENTIONS) return false;
    text ??= page.replaceAll(/\r(?!\n)/g, "\n");
    const [start, stop] = paragraphAround(text, offset) ?? [];
    if (end === undefined || start === undefined || stop === undefined) return false;
    const paragraph = text.slice(start, stop);
    const { code, sentence } = quotation(paragraph, offset - start, end - start) ?? {};
    if (!code || !sentence) return false;
    const isExample = isReference && EXAMPLE.test(sentence) && SCHEDULES.test(code);
    if (!isExample && !FORBIDDEN.test(sentence)) return false;
    if (!isExample && AFTERTHOUGHT.test(text.slice(end, stop))) return false;
    if (EXCEPTION.test(paragraph) || ORDER.test(text.slice(Math.max(0, start - REACH), stop + REACH))) return false;
    return !(blocks ??= codeBlocks(text)).some(([from, to]) => from <= offset && offset < to);
  };
}

/** `undefined` for one that is too long to judge. */
function paragraphAround(text: string, offset: number): [number, number] | undefined {
  const [from, to] = [Math.max(0, offset - MAX_PARAGRAPH), offset + MAX_PARAGRAPH];
  const ends = Array.from(text.slice(from, to).matchAll(PARAGRAPH_END), ({ index }) => from + index);
  const before = ends.findLast((end) => end < offset) ?? (from === 0 ? -1 : undefined);
  const after = ends.find((end) => end > offset) ?? (to >= text.length ? text.length : undefined);
  return before === undefined || after === undefined ? undefined : [before + 1, after];
}

/** The quoted code that holds a match, and its sentence or table cell, in which each piece of code is one character. */
function quotation(paragraph: string, from: number, to: number): { code: string; sentence: string } | undefined {
  // Indented text is a code block, unless it is an item of a list.
  if (/^ (?![-*+] |\d+\. )/.test(paragraph) || paragraph.includes(CODE) || paragraph.includes(FOUND)) return undefined;
  let code = "";
  const prose = paragraph.replaceAll(/`([^`\n]+)`/g, (span, inner: string, at: number) => {
    if (from <= at || to >= at + span.length) return CODE;
    code = inner;
    return FOUND;
  });
  const sentences = prose.replaceAll("*", "").replaceAll(/\s+/g, " ").split(/[.!](?: |$)|\|/);
  const sentence = sentences.find((part) => part.includes(FOUND))?.replace(/^[ >+-]+/, "").trim();
  return sentence ? { code, sentence } : undefined;
}

function codeBlocks(text: string): [number, number][] {
  const blocks: [number, number][] = [];
  let open: { fence: string; at: number } | undefined;
  for (const { 1: fence = "", 2: rest = "", index } of text.matchAll(/^[ >*+\d.-]{0,12}(`{3,}|~{3,})(.*)/gm)) {
    if (!open) open = { fence, at: index };
    else if (fence.startsWith(open.fence) && !rest.trim()) {
      blocks.push([open.at, index]);
      open = undefined;
    }
  }
  return open ? [...blocks, [open.at, Infinity]] : blocks;
}
