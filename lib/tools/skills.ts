// The skills, for a parent that is not our loop and may not be able to read their folders.
import { resolve } from "node:path";
import * as z from "zod";
import { KIB } from "../base/text.ts";
import type { Redactor } from "../broker/redactor.ts";
import { requireSkill, type SkillLibrary } from "../skills/load.ts";
import { foldName, type Skill } from "../skills/skill.ts";
import { lineFields, readLines } from "./read_file.ts";
import { defineTool, type Tool } from "./tool.ts";
import type { Workspace } from "./workspace.ts";

const PAGE_SIZE = 100;

/** `list_skills` and `read_skill`, over `skills` and no other of the library's. */
export function skillTools(
  library: SkillLibrary,
  skills: Skill[],
  workspace: Workspace,
  redactor: Redactor,
  { max_bytes }: { max_bytes: number },
): Tool[] {
  const loaded = new Set(skills);
  const served = { ...library, byWord: new Map([...library.byWord].filter(([, skill]) => loaded.has(skill))) };
  return [
    defineTool({
      name: "list_skills",
      description: "Lists the user's skills: instructions for particular kinds of work. " +
        "When one fits the task, read it with read_skill and follow it.",
      schema: z.object({
        query: z.string().optional().describe("Words that must all be in a skill's id, name or description"),
        offset: z.int().min(0).optional().describe(`How many to skip; ${PAGE_SIZE} come at a time`),
      }),
      readOnly: true,
      run({ query = "", offset = 0 }) {
        const words = foldName(query).split(/\s+/).filter(Boolean);
        const found = skills.filter(({ id, name, description }) =>
          words.every((word) => foldName(`${id} ${name} ${description}`).includes(word))
        );
        const page = found.slice(offset, offset + PAGE_SIZE)
          .map((skill) => ({ ...skill, description: skill.description.slice(0, KIB).toWellFormed() }));
        return { total: found.length, skills: page };
      },
    }),
    defineTool({
      name: "read_skill",
      description: "Reads a skill's SKILL.md, or another text file in its folder.",
      schema: z.object({
        name: z.string().describe("The skill's id or name"),
        path: z.string().optional().describe("From the skill's folder. Default: its SKILL.md"),
        ...lineFields,
      }),
      readOnly: true,
      run({ name, path, ...lines }) {
        const skill = requireSkill(served, name);
        const { folder, fileTarget = folder } = library.found.get(skill)!;
        const policy = { ...workspace.policy(), readRoots: [folder, fileTarget], writeRoots: [] };
        return readLines(policy, path ? resolve(folder, path) : skill.file_path, redactor, max_bytes, lines);
      },
    }),
  ];
}
