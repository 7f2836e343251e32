import type { Config } from "../../config/schema.ts";
import { agentAvailability } from "../../task/availability.ts";
import { print, printJson } from "../output.ts";
import { formatTable } from "../table.ts";

const READINESS = { installed: "yes", npx: "yes, by download", remote: "remote", unavailable: "no" };

/** `acp agents`. */
export function listAgents(config: Config, { json }: { json?: boolean }): void {
  const agents = agentAvailability(config);
  if (json) return printJson({ agents });
  const rows = agents.map((
    { name, source, status, command, problem },
  ) => [name, source, READINESS[status], problem || command]);
  print(formatTable(["NAME", "FROM", "CAN START", "COMMAND"], rows));
}
