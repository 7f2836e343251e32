const FENCE = /^[ \t]*(`{3,}|~{3,})(.*)$/;

/** The texts in an answer that are JSON: all of it, else its fenced blocks, else the values that stand in its prose. */
export function findJson(answer: string): string[] {
  if (isJson(answer)) return [answer];
  const fenced = fencedBlocks(answer).filter(isJson);
  return fenced.length > 0 ? fenced : bareValues(answer).filter(isJson);
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

function fencedBlocks(text: string): string[] {
  const blocks: string[] = [];
  let open: { isJson: boolean; lines: string[] } | undefined;
  for (const line of text.split(/\r?\n/)) {
    const language = FENCE.exec(line)?.[2]?.trim();
    if (language === undefined) open?.lines.push(line);
    else if (!open) open = { isJson: /^(json.*)?$/i.test(language), lines: [] };
    else {
      if (open.isJson) blocks.push(open.lines.join("\n"));
      open = undefined;
    }
  }
  return blocks;
}

/** Outermost brackets only, in one pass: a part of a value that was cut off is not an answer. */
function bareValues(text: string): string[] {
  const values: string[] = [];
  let [start, depth, inString] = [0, 0, false];
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (inString) {
      if (character === "\\") at++;
      else inString = character !== '"';
    } else if (character === "{" || character === "[") {
      if (depth++ === 0) start = at;
    } else if (depth > 0 && character === '"') inString = true;
    else if (depth > 0 && (character === "}" || character === "]") && --depth === 0 && !isCitation(text, start)) {
      values.push(text.slice(start, at + 1));
    }
  }
  return values;
}

/** The `[1]` of "see [1]" is prose. An array that is meant as data starts a line, or follows a colon or a backtick. */
function isCitation(text: string, start: number): boolean {
  return text[start] === "[" && !/(^|[\n:`]|`json)[ \t]*$/.test(text.slice(Math.max(0, start - 40), start));
}
