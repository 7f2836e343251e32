import type { Dialect, Options } from "../acp/dialect.ts";
import type { Preset } from "./preset.ts";

/** Claude runs some uses of these without asking, so an unlisted one needs a rule that makes it ask. */
const TOOLS = [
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

/** The option names of the older adapters keep their meaning. */
const dialect: Dialect = {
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
      ...isDontAsk(given) && { settings: { permissions: { ask: TOOLS.filter((tool) => !isListed(tool)) } } },
      ...max_turns !== undefined && { maxTurns: Number(max_turns) },
    };
    return {
      ...Object.keys(options).length > 0 && { claudeCode: { options } },
      ...append_system_prompt !== undefined && { systemPrompt: { append: append_system_prompt } },
    };
  },
};

export const claude: Preset = {
  name: "claude",
  title: "Claude Code",
  command: "claude-agent-acp",
  args: [],
  aliases: ["claude-code-acp", "@zed-industries/claude-code-acp", "mistermorph-acp-claude", "@archkk/acp-claude"],
  npm: { name: "@agentclientprotocol/claude-agent-acp", version: "0.117.1" },
  variables: ["ANTHROPIC_*", "CLAUDE_*", "DISABLE_TELEMETRY", "DISABLE_ERROR_REPORTING", "DISABLE_AUTOUPDATER"],
  login: "set ANTHROPIC_API_KEY, or run `claude` and sign in",
  state: [{
    variable: "CLAUDE_CONFIG_DIR",
    usual: "~/.claude",
    logins: [".credentials.json"],
    settings: [
      "settings.json",
      "CLAUDE.md",
      "agents",
      "commands",
      "hooks",
      "output-styles",
      "plugins",
      "rules",
      "skills",
    ],
    beside: { name: ".claude.json", without: "projects" },
  }],
  pathVariables: ["CLAUDE_CODE_EXECUTABLE"],
  tempVariables: ["CLAUDE_CODE_TMPDIR"],
  dialect,
};
