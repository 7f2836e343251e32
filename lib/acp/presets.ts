/** What it takes to run one well-known agent. Data only. */
export interface Preset {
  name: string;
  title: string;
  /** The installed command, and the arguments that make it speak ACP. */
  command: string;
  args: string[];
  /** Other commands and npm packages that a profile may start this agent by. */
  aliases?: string[];
  /** The npm package to run when the command is not installed. */
  npm?: { name: string; version: string };
  /** The caller's variables that the agent needs: its keys, endpoints and switches. `*` matches any ending. */
  variables: string[];
  /** How a person signs in. */
  login: string;
}

export const PRESETS: Preset[] = [
  {
    name: "claude",
    title: "Claude Code",
    command: "claude-agent-acp",
    args: [],
    aliases: ["claude-code-acp", "@zed-industries/claude-code-acp", "mistermorph-acp-claude", "@archkk/acp-claude"],
    npm: { name: "@agentclientprotocol/claude-agent-acp", version: "0.117.1" },
    variables: ["ANTHROPIC_*", "CLAUDE_*", "DISABLE_TELEMETRY", "DISABLE_ERROR_REPORTING", "DISABLE_AUTOUPDATER"],
    login: "set ANTHROPIC_API_KEY, or run `claude` and sign in",
  },
  {
    name: "codex",
    title: "Codex",
    command: "codex-acp",
    args: [],
    aliases: ["@zed-industries/codex-acp", "mistermorph-acp-codex", "@archkk/acp-codex"],
    npm: { name: "@agentclientprotocol/codex-acp", version: "2.14.1" },
    variables: ["OPENAI_*", "CODEX_*"],
    login: "set OPENAI_API_KEY, or run `codex login`",
  },
  {
    name: "gemini",
    title: "Gemini CLI",
    command: "gemini",
    args: ["--acp"],
    npm: { name: "@google/gemini-cli", version: "0.72.0" },
    variables: ["GEMINI_*", "GOOGLE_*"],
    login: "set GEMINI_API_KEY, or run `gemini` and sign in",
  },
  {
    name: "opencode",
    title: "OpenCode",
    command: "opencode",
    args: ["acp"],
    npm: { name: "opencode-ai", version: "1.19.5" },
    variables: ["OPENCODE_*"],
    login: "run `opencode auth login`",
  },
  {
    name: "cursor",
    title: "Cursor CLI",
    command: "agent",
    args: ["acp"],
    aliases: ["cursor-agent"],
    variables: ["CURSOR_*"],
    login: "set CURSOR_API_KEY, or run `agent login`",
  },
];
