// Where the well-known agents differ on the wire. The option names of older adapters keep their meaning here.

export type Options = Record<string, unknown>;

export interface Dialect {
  /** Leave out the `fs` capability. */
  withoutFileCallbacks?: boolean;
  /** Option ids by their older names. */
  renamed?: Record<string, string>;
  /** For each option id, today's value by its older name. */
  values?: Record<string, Record<string, string>>;
  /** Whether the options say to refuse whatever they do not allow in advance. */
  refusesUnlisted?(options: Options): boolean;
  /** Options and variables that make the agent ask before it acts, for `permissions: ask` and `deny`. */
  asking?: { options?: Options; env?: Record<string, string> };
  /** Options that `meta` carries, and no config option does. */
  metaOptions?: string[];
  /** What to add to the `_meta` of a new session. */
  meta?(options: Options): Options;
}

/** Claude runs some uses of these without asking, so an unlisted one needs a rule that makes it ask. */
const CLAUDE_TOOLS = [
  "Bash",
  "Read",
  "Edit",
  "Write",
  "NotebookEdit",
  "Glob",
  "Grep",
  "WebFetch",
  "WebSearch",
  "Agent",
  "Skill",
];

const isDontAsk = ({ permission_mode, mode = permission_mode }: Options): boolean => mode === "dontAsk";

const claude: Dialect = {
  renamed: { permission_mode: "mode", reasoning_effort: "effort" },
  values: { mode: { dontAsk: "default" } },
  refusesUnlisted: isDontAsk,
  asking: { options: { mode: "default" } },
  metaOptions: ["allowed_tools", "append_system_prompt", "max_turns"],
  meta(given) {
    const { allowed_tools, append_system_prompt, max_turns } = given;
    const allowedTools = Array.isArray(allowed_tools)
      ? allowed_tools.map(String)
      : allowed_tools?.toString().split(/\s*,\s*/);
    const isListed = (tool: string): boolean => Boolean(allowedTools?.some((rule) => rule.split("(")[0] === tool));
    const options = {
      ...allowedTools && { allowedTools },
      ...isDontAsk(given) && { settings: { permissions: { ask: CLAUDE_TOOLS.filter((tool) => !isListed(tool)) } } },
      ...max_turns !== undefined && { maxTurns: Number(max_turns) },
    };
    return {
      ...Object.keys(options).length > 0 && { claudeCode: { options } },
      ...append_system_prompt !== undefined && { systemPrompt: { append: append_system_prompt } },
    };
  },
};

const DIALECTS: Record<string, Dialect> = {
  claude,
  codex: {
    values: { mode: { auto: "agent", "full-access": "agent-full-access" } },
    asking: { options: { mode: "read-only" } },
  },
  // Gemini reads a file before it writes it, and gives up when the callback says that it does not exist yet.
  gemini: { withoutFileCallbacks: true },
  opencode: { asking: { env: { OPENCODE_PERMISSION: '{"edit":"ask","bash":"ask","webfetch":"ask"}' } } },
};

export function dialectOf(preset: string | undefined): Dialect {
  return DIALECTS[preset ?? ""] ?? {};
}
