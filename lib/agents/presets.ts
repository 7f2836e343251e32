import type { StateFolder } from "../sandbox/agent_state.ts";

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
  /** The folders that it keeps its state in. Each run gets a private copy, with the user's login and settings. */
  state?: StateFolder[];
  /** What else it reads in HOME, and the variables that name a file for it to read. */
  reads?: string[];
  pathVariables?: string[];
  /** Variables that it needs to work in a sandbox. */
  env?: Record<string, string>;
  /** Variables by which it finds a temporary folder, where TMPDIR is not enough. */
  tempVariables?: string[];
  /** Variables that get a random value, to guard a server that it opens on loopback. */
  passwordVariables?: string[];
  /** Session options that turn its own sandbox off, for where that cannot nest in ours. */
  withoutOwnSandbox?: Record<string, unknown>;
  /** For an agent that takes MCP servers only in a folder that it trusts. */
  trust?: {
    env: Record<string, string>;
    /** What trust makes it load from the checkout. The folder that holds any of them is hidden from it. */
    loads: string[];
    /** JSON to lay over its settings, by their path in `state`. */
    settings: Record<string, Record<string, unknown>>;
  };
}

const within = (folder: string, ...names: string[]): string[] => names.map((name) => `${folder}/${name}`);

/** Model providers' own keys. General credentials, such as GITHUB_TOKEN or AWS's, need `inherit_env`. */
const PROVIDER_KEYS = [
  ...["ANTHROPIC", "OPENAI", "GEMINI", "GOOGLE_GENERATIVE_AI", "OPENROUTER", "AI_GATEWAY", "AZURE", "CEREBRAS"],
  ...["DEEPINFRA", "DEEPSEEK", "FIREWORKS", "GROQ", "MINIMAX", "MISTRAL", "MOONSHOT", "OLLAMA", "TOGETHER", "XAI"],
  ...["ZHIPU", "DASHSCOPE", "COHERE", "NVIDIA", "BASETEN", "NEBIUS", "VENICE"],
].map((provider) => `${provider}_API_KEY`);

/** An empty home for the run, with what git and rustup need from the real one. */
const PRIVATE_HOME: StateFolder = {
  variable: "HOME",
  usual: "~",
  settings: [".gitconfig", ...within(".config/git", "config", "ignore", "attributes"), ".rustup"],
};
const PRIVATE_CONFIG: StateFolder = {
  variable: "XDG_CONFIG_HOME",
  usual: "~/.config",
  settings: within("git", "config", "ignore", "attributes"),
};

type Listed = [name: string, title: string, line: string, variables: string[], npm?: string];

/** The start commands of the public ACP registry. Where these agents keep a login is not known, so none is carried. */
const REGISTRY: Listed[] = [
  ["amp", "Amp", "amp-acp", ["AMP_*"]],
  ["auggie", "Auggie CLI", "auggie --acp", ["AUGMENT_*"], "@augmentcode/auggie@0.36.0"],
  ["cline", "Cline", "cline --acp", ["CLINE_*", ...PROVIDER_KEYS], "cline@3.0.76"],
  ["codebuddy", "CodeBuddy Code", "codebuddy --acp", ["CODEBUDDY_*"], "@tencent-ai/codebuddy-code@2.192.0"],
  ["copilot", "GitHub Copilot", "copilot --acp", ["COPILOT_*"], "@github/copilot@1.0.102"],
  ["devin", "Devin", "devin acp", ["DEVIN_*"]],
  ["droid", "Factory Droid", "droid exec --output-format acp-daemon", ["FACTORY_*", "DROID_*"], "droid@0.215.0"],
  ["goose", "goose", "goose acp", ["GOOSE_*", ...PROVIDER_KEYS]],
  ["grok", "Grok Build", "grok agent stdio", ["XAI_*", "GROK_*"], "@xai-official/grok@1.0.41"],
  ["junie", "Junie", "junie --acp=true", ["JUNIE_*"]],
  ["kilo", "Kilo", "kilo acp", ["KILO_*", ...PROVIDER_KEYS], "@kilocode/cli@7.8.1"],
  ["kimi", "Kimi CLI", "kimi acp", ["KIMI_*", "MOONSHOT_*"]],
  ["qwen", "Qwen Code", "qwen --acp", ["QWEN_*", "DASHSCOPE_*", "OPENAI_*"], "@qwen-code/qwen-code@0.35.1"],
  ["stakpak", "Stakpak", "stakpak acp", ["STAKPAK_*"]],
  ["vibe", "Mistral Vibe", "vibe-acp", ["MISTRAL_*", "VIBE_*"]],
];

function presetOf([name, title, line, variables, npm]: Listed): Preset {
  const [command, ...args] = line.split(" ");
  const [packageName, version] = npm?.split(/(?<=.)@/) ?? [];
  return {
    name,
    title,
    command: command!,
    args,
    npm: npm ? { name: packageName!, version: version! } : undefined,
    variables,
    login: `set its key (${variables[0]} is passed on), or sign in and list the folder of its login in state_paths`,
    state: [PRIVATE_HOME, PRIVATE_CONFIG],
  };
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
    state: [{
      variable: "CODEX_HOME",
      usual: "~/.codex",
      logins: ["auth.json"],
      settings: [
        "config.toml",
        "AGENTS.md",
        "AGENTS.override.md",
        "hooks.json",
        "agents",
        "prompts",
        "rules",
        "skills",
      ],
    }],
    reads: ["~/.agents/skills"],
    pathVariables: ["CODEX_PATH", "CODEX_CA_CERTIFICATE"],
    withoutOwnSandbox: { mode: "agent-full-access" },
  },
  {
    name: "gemini",
    title: "Gemini CLI",
    command: "gemini",
    args: ["--acp"],
    npm: { name: "@google/gemini-cli", version: "0.72.0" },
    variables: ["GEMINI_*", "GOOGLE_*"],
    login: "set GEMINI_API_KEY, or run `gemini` and sign in",
    state: [{
      variable: "GEMINI_CLI_HOME",
      usual: "~",
      logins: [".gemini/oauth_creds.json"],
      settings: [
        ...within(".gemini", "settings.json", ".env", "GEMINI.md", "trustedFolders.json", "google_accounts.json"),
        ...within(".gemini", "gemini-credentials.json", "agents", "commands", "extensions", "policies", "skills"),
        ".agents/skills",
      ],
    }],
    pathVariables: ["GOOGLE_APPLICATION_CREDENTIALS", "GEMINI_SYSTEM_MD"],
    // Its shell tool fails where it cannot open a pseudo-terminal, as under Landlock.
    env: { GEMINI_PTY_INFO: "child_process" },
    trust: {
      env: { GEMINI_CLI_TRUST_WORKSPACE: "true" },
      loads: within(".gemini", "settings.json", ".env", "agents", "extensions", "policies"),
      settings: { ".gemini/settings.json": { advanced: { ignoreLocalEnv: true } } },
    },
  },
  {
    name: "opencode",
    title: "OpenCode",
    command: "opencode",
    args: ["acp"],
    npm: { name: "opencode-ai", version: "1.19.5" },
    variables: ["OPENCODE_*", ...PROVIDER_KEYS, "AZURE_RESOURCE_NAME", "AWS_BEARER_TOKEN_BEDROCK", "AWS_REGION"],
    login: "run `opencode auth login`",
    state: [
      { variable: "XDG_DATA_HOME", usual: "~/.local/share", logins: ["opencode/auth.json"] },
      { variable: "XDG_STATE_HOME", usual: "~/.local/state", settings: ["opencode/model.json"] },
      {
        ...PRIVATE_CONFIG,
        settings: [
          ...within("opencode", "opencode.json", "opencode.jsonc", "config.json", "AGENTS.md", "package.json"),
          ...["agent", "command", "plugin", "skill", "tool"].flatMap((name) => within("opencode", name, `${name}s`)),
          ...PRIVATE_CONFIG.settings!,
        ],
      },
    ],
    reads: ["~/.agents/skills", "~/.claude/skills", "~/.claude/CLAUDE.md"],
    pathVariables: ["OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR"],
    passwordVariables: ["OPENCODE_SERVER_PASSWORD"],
  },
  {
    name: "cursor",
    title: "Cursor CLI",
    command: "agent",
    args: ["acp"],
    aliases: ["cursor-agent"],
    variables: ["CURSOR_*"],
    login: "set CURSOR_API_KEY, or run `agent login`",
    state: [
      {
        ...PRIVATE_HOME,
        logins: [".cursor/auth.json"],
        settings: [...PRIVATE_HOME.settings!, ".cursor/cli-config.json"],
      },
      { ...PRIVATE_CONFIG, logins: ["cursor/auth.json"] },
    ],
  },
  ...REGISTRY.map(presetOf),
];
