import { existsSync, statSync } from "node:fs";
import { dirname } from "node:path";
import process from "node:process";
import { Failure, quote } from "../../base/errors.ts";
import { resolveUserPath } from "../../base/paths.ts";
import type { SkillsConfig } from "../../config/skills_config.ts";
import { createSkill } from "../../skills/create.ts";
import { lintOtherFiles, lintSkill, type Problem } from "../../skills/lint.ts";
import { discoverSkills, requireSkill, skillsFolder } from "../../skills/load.ts";
import { scanRoots } from "../../skills/scan.ts";
import { EXIT } from "../../base/exit_codes.ts";
import { note, print, printJson } from "../output.ts";
import type { ReadFlags } from "./list.ts";
import { counted } from "./render.ts";
import { visibleLine } from "./visible.ts";

export async function lint(config: SkillsConfig, words: string[], flags: ReadFlags): Promise<void> {
  const paths = await pathsOf(config, words, flags.skillsDir ?? []);
  const folders = paths.filter((path) => statSync(path).isDirectory());
  const { locations, warnings } = scanRoots(folders, () => false);
  const files = [...paths.filter((path) => !folders.includes(path)), ...locations.map(({ file }) => file)];
  if (files.length === 0) throw new Failure("not_found", `No SKILL.md in ${quote(paths[0] ?? skillsFolder(config))}`);
  const skipped = warnings.map((warning): Problem => ({ ...warning, line: 1, severity: "warning" }));
  const problems = [...skipped, ...files.flatMap(lintSkill), ...locations.flatMap(({ file }) => lintOtherFiles(file))];
  const errors = problems.filter(({ severity }) => severity === "error").length;
  if (errors) process.exitCode = EXIT.failed;
  if (flags.json) return printJson({ checked: files.length, problems });
  print(problems.map((p) => `${visibleLine(`${p.path}:${p.line}: ${p.severity}: ${p.message}`)}\n`).join(""));
  note(
    `${counted(files.length, "skill")}: ${counted(errors, "error")}, ${counted(problems.length - errors, "warning")}`,
  );
}

async function pathsOf(config: SkillsConfig, words: string[], extraDirs: string[]): Promise<string[]> {
  if (words.length === 0) {
    return (await discoverSkills(config, extraDirs, false)).roots.filter((root) => existsSync(root));
  }
  const isPath = (word: string): boolean => existsSync(resolveUserPath(word));
  const library = await discoverSkills(config, extraDirs, !words.every(isPath));
  return words.map((word) => isPath(word) ? resolveUserPath(word) : dirname(requireSkill(library, word).file_path));
}

export function create(destination: string, name: string, flags: { description?: string; json?: boolean }): void {
  const file_path = createSkill(destination, name, flags.description?.trim() || undefined);
  if (flags.json) printJson({ name, file_path });
  else print(`${visibleLine(file_path)}\n`);
}
