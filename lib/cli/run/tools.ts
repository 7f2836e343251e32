import process from "node:process";
import { spawnDepth, withSpawn } from "../../loop/spawn.ts";
import { Toolbox } from "../../loop/toolbox.ts";
import type { Config } from "../../config/schema.ts";
import { contextOf } from "../../task/context.ts";
import { planTools } from "../../task/plan/tools.ts";
import { inputSchemaOf } from "../../tools/tool.ts";
import { print, printJson, warn } from "../output.ts";
import { formatTable } from "../table.ts";

/** `tools`: what `run` would offer its model. */
export async function listTools(config: Config, { json }: { json?: boolean }): Promise<void> {
  const emit = (): void => {};
  const context = await contextOf(config);
  const toolbox = new Toolbox(await planTools({ workspace: process.cwd() }, context), context, { emit });
  const runLoop = (): Promise<never> => Promise.reject(new Error("A listed tool is never called"));
  const models = Object.keys(config.llm.profiles);
  const tools = withSpawn({ tools: toolbox.forLoop(), depth: spawnDepth(config), models, emit, runLoop })
    .toSorted((a, b) => a.name < b.name ? -1 : 1);
  toolbox.notices.forEach(warn);
  if (!json) {
    return print(formatTable(["NAME", "DESCRIPTION"], tools.map(({ name, description }) => [name, description])));
  }
  printJson({
    tools: tools.map((tool) => ({ name: tool.name, description: tool.description, input_schema: inputSchemaOf(tool) })),
  });
}
