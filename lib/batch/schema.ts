// The keys of a batch as a whole. Those of a task go beside them, as the defaults of its tasks.
import * as z from "zod";
import { count, key, listOf, TEXT, text, toggle } from "../task/keys.ts";
import { taskSchema } from "../task/schema.ts";

export const DEFAULT_JOBS = 4;
const MAX_JOBS = 256;
const MAX_RETRIES = 1_000_000;

const agents = listOf(TEXT, "expected a list of names")
  .transform((words) => words.flatMap((word) => word.split(",")).map((name) => name.trim()).filter(Boolean))
  .refine(
    (names) => names.length > 0 && new Set(names.map((name) => name.toLowerCase())).size === names.length,
    "expected different names, such as claude,codex",
  );

const shard = TEXT.transform((text) => {
  const [index = 0, count = 0] = /^(\d{1,9})\/(\d{1,9})$/.exec(text)?.slice(1).map(Number) ?? [];
  return { index, count };
}).refine(({ index, count }) => index >= 1 && index <= count, "expected I/N with I from 1 to N, such as 1/4");

export const batchSchema = z.object({
  ...taskSchema.omit({ task: true }).shape,
  out: text("file", { help: "where each result is appended, as one line of JSON", widens: false, short: "o" }),
  jobs: count(1, MAX_JOBS, {
    help: `how many tasks run at once (default: ${DEFAULT_JOBS})`,
    widens: false,
    short: "j",
  }),
  resume: toggle({ help: "keep the done results in --out, and run the other tasks", widens: false }),
  retries: count(0, MAX_RETRIES, { help: "how many more times a failed task is tried (default: 0)", widens: false }),
  failFast: toggle({ help: "cancel the rest when a task fails", widens: false }),
  agents: key(agents, {
    help: "run each task on each of these, in copies, and compare them",
    widens: false,
    value: "names",
    isList: true,
  }),
  shard: key(shard, { help: "run only share I of N, from 1/N to N/N", widens: false, value: "I/N" }),
  trustFile: toggle({ help: "let the tasks add to the rights that the config and the flags give", widens: false }),
});

export type Batch = z.output<typeof batchSchema>;
