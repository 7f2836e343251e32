// What a task is. Its flags, its keys in a task file, a model's arguments and the library's fields all come from here.
import * as z from "zod";
import { quote } from "../base/errors.ts";
import { realUserPath } from "../base/paths.ts";
import { isRecord } from "../base/records.ts";
import { mcpServers } from "../config/agent_schema.ts";
import { OBSERVE_PROFILES, PERMISSION_MODES, SANDBOX_CHOICES } from "../config/choices.ts";
import { choice, duration, key, keysOf, list, listOf, TEXT, text, toggle } from "./keys.ts";
import { isSchemaFile, schemaText } from "./structured_output.ts";

const MAP = z.record(z.string(), z.unknown());
const SCHEMA = z.custom<string | object>(
  (value) => typeof value === "string" || isRecord(value),
  "expected text or a JSON Schema",
);
const PATH = { widens: "reach", isPath: (): boolean => true } as const;

export const taskSchema = z.object({
  task: key(TEXT, {
    help: "what to do",
    widens: false,
    forModels: { help: "The whole task. The one who does it sees nothing of this conversation" },
  }),
  agent: text("name", { help: "a profile from the config, or a preset (see `acp agents`)", widens: false, short: "a" }),
  cwd: text("folder", { help: "where the agent works (default: the profile's cwd, else here)", ...PATH }),
  subdirectory: text("folder", {
    help: "where the agent starts, inside its roots, which stay where they are",
    widens: false,
    isFieldOnly: true,
    changesWork: true,
    forModels: { name: "cwd", help: "The folder to start in, inside the agent's own. Default: the agent's own" },
  }),
  session: text("name", {
    help: "save the conversation under this name, or continue it",
    widens: false,
    forModels: {
      help: "A name of your choice. The agent stays running, and remembers the earlier tasks under this name",
    },
  }),
  model: text("id", { help: "the agent's model", widens: false }),
  option: key(listOf(z.union([TEXT, MAP]), "expected key=value, or keys with values"), {
    help: "a session option, such as mode=plan",
    widens: false,
    value: "key=value",
    isList: true,
    map: "pairs",
  }),
  readOnly: toggle({ help: "let the agent write nothing in your folders", widens: "reach" }),
  readRoot: list("path", { help: "one more place that the agent may read", ...PATH }),
  writeRoot: list("path", { help: "where the agent may write, in place of its cwd", ...PATH, replaces: true }),
  denyPath: list("path", { help: "a file or folder to hide, even inside a root", widens: "reach" }),
  env: list("NAME[=value]", {
    help: "a variable to set, or with no value, one of yours to pass on",
    widens: (item) => `the variable ${item.split("=")[0]}`,
    map: "pairs",
  }),
  sandbox: choice("backend", SANDBOX_CHOICES, { help: "what confines the agent", widens: "reach" }),
  permissions: choice("mode", PERMISSION_MODES, { help: "how its requests are answered", widens: "reach" }),
  trustProject: toggle({
    help: "let the checkout's own agent settings take effect: hooks, MCP servers, plugins, endpoints",
    widens: (value) => value === "true" ? "trusting the checkout's agent settings" : [],
  }),
  skill: list("name", { help: "a skill that the agent must read first", widens: false }),
  skillsDir: list("folder", { help: "one more folder of skills", ...PATH }),
  authProfile: list("id", {
    help: "an auth profile that the agent may use through url_fetch",
    widens: (id) => `the auth profile ${quote(id)}`,
  }),
  mcpConfig: list("file", {
    help: "pass on the servers of an mcpServers JSON file",
    widens: (file) => `the MCP servers of ${quote(file)}, with any of your variables that it names`,
    isPath: PATH.isPath,
  }),
  mcpServers: key(mcpServers, {
    help: "MCP servers to pass on, as a profile lists them",
    widens: () => "an MCP server",
    isFieldOnly: true,
  }),
  timeout: duration({ help: "the deadline of a task, 0 for none (default: 10m)", widens: false }),
  idleTimeout: duration({ help: "fail when the agent is silent for this long", widens: false }),
  observeProfile: choice("name", OBSERVE_PROFILES, {
    help: "how much is shown while it runs",
    widens: false,
    forModels: {
      help: "How much the user sees meanwhile: long_shell shows command output. It does not change the result",
    },
  }),
  events: text("file", {
    help: "write every event to this file as JSON Lines",
    widens: (file) => `overwriting ${quote(realUserPath(file))} with events`,
  }),
  outputSchema: key(SCHEMA.transform(schemaText), {
    help: "demand JSON: a JSON Schema (file or inline), or a bare label",
    widens: "reach",
    value: "schema",
    map: "whole",
    isPath: isSchemaFile,
    forModels: { help: "Demands JSON output: a JSON Schema as text, or a bare name for the shape" },
  }),
  worktree: toggle({
    help: "work in a private copy of the checkout, and return the changes as a patch",
    widens: "reach",
  }),
  json: toggle({ help: "print the result as JSON", widens: false }),
});

/** Any key may be missing: a parent's flags are a task too, and `doctor` plans one with no text. */
export type Task = z.output<typeof taskSchema>;

export const TASK_KEYS = keysOf(taskSchema);

/** Each value of a task, and each item of its lists, with its key. */
export function valuesOf(task: Task): { key: typeof TASK_KEYS[number]; value: string }[] {
  return TASK_KEYS.flatMap((key) =>
    [task[key.name as keyof Task] ?? []].flat().map((value) => ({
      key,
      value: typeof value === "object" ? JSON.stringify(value) : String(value),
    }))
  );
}
