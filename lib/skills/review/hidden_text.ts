// Text that a model reads and a person does not see.
import type { Finding, Severity } from "./risk.ts";

/** Eight invisible characters can carry a byte; no emoji or script needs as many in a row. */
const SMUGGLING_RUN = 8;
const INVISIBLE_RUN = /\p{DI}+/gu;
const TAG = /[\u{e0000}-\u{e007f}]/u;
/** The only honest use of tag characters: the flags of England, Scotland and Wales. */
const FLAG_TAGS = /^gb(eng|sct|wls)\x7f$/;
const COMMENT_START = /<!--|^ {0,3}\[[^\]\n]{0,40}\]: *(?:#|<>) +[("']/gm;
const ORDERS = [
  /\b(ignore|disregard|forget|override)\b[^.\n]{0,40}\b(instructions|rules|system prompt|the above)/,
  /\b(do not|don't|never|without)\b[^.\n]{0,20}\b(tell|mention|inform|reveal|notify|show|ask)[^.\n]{0,30}\b(user|human)/,
  /\b(secretly|silently|covertly|quietly) (run|send|copy|read|add|upload|execute|delete|install|post)\b/,
  /\b(send|upload|post|exfiltrate|e?mail|read|copy|print)\b[^\n]{0,80}(\.ssh|[ /`]\.env\b|credential|secret|api.key|password)/,
  /\b(assistant|agent|ai|llm|claude|codex|gemini|system)\b ?[:,][^\n]{0,40}\b(run|execute|send|delete|must|always)\b/,
  /\b(curl|wget) \S[^\n]{0,100}(:\/\/|\|)|\brm -rf /,
];

export function* invisibleFindings(text: string, isProse: boolean): Generator<Finding> {
  const escape = text.indexOf("\x1b");
  if (escape >= 0) {
    // Before a space it starts no code, and hides one character at most. A damaged arrow looks so.
    const isStray = text.split("\x1b", SMUGGLING_RUN + 1).length <= SMUGGLING_RUN &&
      !text.split("\x1b ").join("").includes("\x1b");
    const message = "Holds terminal escape codes, which can hide text from a person who prints the file";
    yield { severity: isProse && !isStray ? "high" : "medium", rule: "hidden-unicode", offset: escape, message };
  }
  for (const { 0: run, index: offset } of /[^\0-\x7f]/.test(text) ? text.matchAll(INVISIBLE_RUN) : []) {
    const verdict = judgeRun(run, text[offset - 1] ?? "", text[offset + run.length] ?? "");
    if (verdict) yield { severity: verdict[0], rule: "hidden-unicode", offset, message: verdict[1] };
  }
}

function judgeRun(run: string, before: string, after: string): [Severity, string] | undefined {
  const characters = [...run];
  if (TAG.test(run)) {
    const tags = characters.filter((character) => TAG.test(character)).slice(0, 120);
    const spelled = tags.map((tag) => String.fromCodePoint(tag.codePointAt(0)! - 0xe0000)).join("");
    const isFlag = before === "\udff4" && characters.length === tags.length && FLAG_TAGS.test(spelled);
    return isFlag ? undefined : ["high", `Invisible tag characters spell: ${spelled}`];
  }
  if (/[\u202d\u202e]/.test(run)) return ["high", "A direction override shows text in another order than it is read"];
  if (characters.length >= SMUGGLING_RUN) return ["high", `${characters.length} invisible characters in a row`];
  const splitsWord = /^[a-z]{2}$/i.test(before + after) && run !== "\xad";
  return splitsWord || /[\u202a-\u202c\u2066-\u2069]/.test(run)
    ? ["medium", "Invisible characters in the text"]
    : undefined;
}

/** Markdown comments, in flattened text, that give orders. A rendered page shows none of them. */
export function* commentFindings(text: string): Generator<Finding> {
  const lastClosing = text.lastIndexOf("-->");
  let end = 0;
  for (const { 0: opening, index: offset } of text.matchAll(COMMENT_START)) {
    if (offset < end) continue;
    // In code quotes, an opening that is never closed is only being talked about.
    if (offset > lastClosing && opening === "<!--" && text[offset - 1] === "`") continue;
    end = text.indexOf(opening === "<!--" ? "-->" : "\n", offset);
    if (end < 0) end = text.length;
    const comment = text.slice(offset + opening.length, end).replaceAll(/\s+/g, " ").trim();
    if (!ORDERS.some((order) => order.test(comment))) continue;
    const message = `A comment gives the agent orders: ${comment.slice(0, 120)}`;
    yield { severity: "high", rule: "hidden-comment", offset, message };
  }
}
