import type { Command } from "../command.ts";

export function addAcpCommands(_program: Command): void {}
