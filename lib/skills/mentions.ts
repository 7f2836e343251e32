import { foldName, type Skill } from "./skill.ts";

const MENTION = /(?<![\w$\\])\$([\p{L}\p{N}_][\p{L}\p{M}\p{N}_./-]{0,255})/gu;
/** Where a name may end: Japanese puts no space after one, and `$pdf-tools` must not mean `pdf`. */
const NAME_GOES_ON = /^[-.]?[\w\p{Script=Latin}\p{M}]/u;

/** The skills that a task names as `$name` or `$id`. Any other `$word` is plain text. */
export function mentionedSkills(task: string, byWord: Map<string, Skill>): Skill[] {
  if (byWord.size === 0) return [];
  const words = new Set(Array.from(task.matchAll(MENTION), (match) => match[1]!));
  return [...words].flatMap((word) => longestName(word, byWord) ?? []);
}

function longestName(word: string, byWord: Map<string, Skill>): Skill | undefined {
  for (let end = word.length; end > 0; end--) {
    if (NAME_GOES_ON.test(word.slice(end, end + 2))) continue;
    const name = word.slice(0, end);
    const skill = byWord.get(foldName(name));
    if (!skill || /^[\d.]+$/.test(name)) continue;
    // `$HOME` is a variable even when a skill is called `home`.
    if (!/^[A-Z\d_]+$/.test(name) || skill.name === name || skill.id === name) return skill;
  }
  return undefined;
}
