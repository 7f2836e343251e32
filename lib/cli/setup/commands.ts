import type { Command } from "../command.ts";

export function addSetupCommands(_program: Command): void {}
