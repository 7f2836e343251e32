import type { Command } from "../command.ts";

export function addSkillsCommands(_program: Command): void {}
