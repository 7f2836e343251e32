import type { Command } from "../command.ts";

export function addBrokerCommands(_program: Command): void {}
