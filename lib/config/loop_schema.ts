import * as z from "zod";
import { count, rare, section, text } from "./fields.ts";
import { llmSchema } from "./llm_schema.ts";
import { toolsSchema } from "./tools_schema.ts";

/** The top-level keys of the parent loop and its tools. */
export const loopFields = {
  llm: rare(llmSchema, () => ({ profiles: {} })),
  tools: rare<z.output<ReturnType<typeof toolsSchema>> | null>(toolsSchema, () => null),
  max_steps: count.refine((steps) => steps > 0, "expected 1 or more").default(15),
  max_token_budget: count.default(0),
  tool_repeat_limit: count.default(3),
  workspace_dir: text.optional(),
  // The Go program's MCP client. Read only to say that its servers are not used.
  mcp: rare(() => section({ servers: z.array(z.unknown(), "expected a list").optional() }, { open: true }), () => ({})),
};
