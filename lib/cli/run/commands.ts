import type { Command } from "../command.ts";

export function addRunCommands(_program: Command): void {}
