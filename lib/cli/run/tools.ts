import process from "node:process";
import { spawnDepth, withSpawn } from "../../loop/spawn.ts";
import { noticesFor, toolboxFor } from "../../loop/toolbox.ts";
import type { Config } from "../../config/schema.ts";
import { contextOf } from "../../task/context.ts";
import { planTools } from "../../task/plan/tools.ts";
import { print, printJson, warn } from "../output.ts";
import { formatTable } from "../table.ts";

/** `tools`: what `run` would offer its model. */
export async function listTools(config: Config, { json }: { json?: boolean }): Promise<void> {
  const emit = (): void => {};
  const context = await contextOf(config);
  const plan = await planTools({ workspace: process.cwd() }, context);
  const newLoop = (): never => {
    throw new Error("A listed tool is never called");
  };
  const spawning = { models: Object.keys(config.llm.profiles), newLoop, emit, depth: spawnDepth(config) };
  const tools = withSpawn(toolboxFor(plan, context, emit).forLoop(), spawning)
    .toSorted((a, b) => a.name < b.name ? -1 : 1)
    .map(({ name, description, inputSchema }) => ({ name, description, input_schema: json && inputSchema() }));
  noticesFor(plan, context).forEach(warn);
  if (json) printJson({ tools });
  else print(formatTable(["NAME", "DESCRIPTION"], tools.map(({ name, description }) => [name, description])));
}
