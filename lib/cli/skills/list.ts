import { MIB, readUserFile } from "../../base/text.ts";
import type { SkillsConfig } from "../../config/skills_config.ts";
import { discoverSkills, requireSkill } from "../../skills/load.ts";
import type { Skill } from "../../skills/skill.ts";
import { note, print, printJson, warn } from "../output.ts";
import { visible, visibleLine } from "./visible.ts";

const MAX_SHOWN_BYTES = 16 * MIB;

export interface ReadFlags {
  json?: boolean;
  skillsDir?: string[];
}

export async function list(config: SkillsConfig, flags: ReadFlags): Promise<void> {
  const { found, configured, warnings, roots } = await discoverSkills(config, flags.skillsDir, true);
  const skills = [...found.keys()];
  if (flags.json) return printJson({ skills, warnings });
  for (const { path, message } of warnings) warn(visibleLine(`${path}: ${message}`));
  if (skills.length === 0) {
    return note(
      visibleLine(`No skills in ${roots.join(", ")}. \`mistermorph skills install\` adds the built-in ones.`),
    );
  }
  const loaded = new Set(config.skills.enabled ? configured : []);
  const columns: Record<string, (skill: Skill) => string> = { NAME: ({ name }) => name };
  if (skills.some(({ id, name }) => id !== name)) columns.ID = ({ id }) => id;
  if (loaded.size < skills.length) columns.LOADED = (skill) => loaded.has(skill) ? "yes" : "no";
  if (skills.some(({ auth_profiles }) => auth_profiles.length)) columns.AUTH = (skill) => skill.auth_profiles.join();
  columns.DESCRIPTION = ({ description }) => description;
  const { formatTable } = await import("../table.ts");
  const rows = skills.map((skill) => Object.values(columns).map((cell) => visible(cell(skill))));
  print(formatTable(Object.keys(columns), rows));
}

export async function show(config: SkillsConfig, word: string, flags: ReadFlags): Promise<void> {
  const skill = requireSkill(await discoverSkills(config, flags.skillsDir, true), word);
  const content = readUserFile(skill.file_path, "the skill", MAX_SHOWN_BYTES);
  if (flags.json) return printJson({ ...skill, content });
  note(visibleLine(skill.file_path));
  print(`${visible(content).trimEnd()}\n`);
}
