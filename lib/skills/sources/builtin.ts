import githubApi from "../builtin/github-api/SKILL.md" with { type: "text" };
import reviewChange from "../builtin/review-change/SKILL.md" with { type: "text" };
import writeSkill from "../builtin/write-skill/SKILL.md" with { type: "text" };
import type { Tree } from "./tree.ts";

const TEXTS = { "github-api": githubApi, "review-change": reviewChange, "write-skill": writeSkill };

export function builtinTree(): Tree {
  const files = new Map(Object.entries(TEXTS).map(([id, text]) => [`${id}/SKILL.md`, new TextEncoder().encode(text)]));
  return {
    name: "builtin",
    entries: [...files].map(([path, bytes]) => ({ path, kind: "file", size: bytes.length, executable: false })),
    read: (entries) => Promise.resolve(entries.map(({ path }) => files.get(path)!)),
    sourceOf: (path) => ({ type: "builtin", location: "", path }),
  };
}
