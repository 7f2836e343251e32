import type { Dialect, Options } from "../acp/dialect.ts";
import { fieldsOf, wordOf } from "../acp/fields.ts";
import { type Adjustment, combined, type Run, type Variables } from "./adjustment.ts";
import { aws, azure, googleCloud, isOn } from "./clouds.ts";
import { inliningImports } from "./imports.ts";
import { filesNamedIn, jsonFile, scriptsNamedIn } from "./own_settings.ts";
import { type CheckoutFacts, type Preset, within } from "./preset.ts";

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

/** Settings whose command prints a login. */
const LOGIN_HELPERS = ["apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh"];
const CLOUDS = { BEDROCK: aws, MANTLE: aws, ANTHROPIC_AWS: aws, VERTEX: googleCloud, FOUNDRY: azure };
const CODE_BY_ERROR_KIND = new Map([
  ["max_output_tokens", "truncated"],
  ["authentication_failed", "auth_required"],
  ["oauth_org_not_allowed", "auth_required"],
  ["cloud_credential_error", "auth_required"],
  ["rate_limit", "quota_exceeded"],
  ["billing_error", "quota_exceeded"],
]);
/** These read the checkout's settings themselves, or pass none of our switches on. */
const OLDER_ADAPTER = /claude-code-acp|acp-claude/;

const isDontAsk = ({ permission_mode, mode = permission_mode }: Options): boolean => mode === "dontAsk";

/** The option names of the older adapters keep their meaning. */
const dialect: Dialect = {
  renamed: { permission_mode: "mode", reasoning_effort: "effort" },
  values: { mode: { dontAsk: "default" } },
  refusesUnlisted: isDontAsk,
  asking: { mode: ["default"] },
  onlyLooks: ({ permission_mode, mode = permission_mode }) => mode === "plan",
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

function adapt(run: Run): Adjustment {
  const [settings, { mcpServers }] = [jsonFile(run.ownFile("settings.json")), jsonFile(run.ownFile(".claude.json"))];
  const env = { ...run.env, ...fieldsOf(settings.env) as Variables };
  return combined(
    {
      readPaths: [
        ...LOGIN_HELPERS.flatMap((key) => filesNamedIn(wordOf(settings[key]))),
        ...scriptsNamedIn(JSON.stringify([settings.hooks, settings.otelHeadersHelper, mcpServers])),
      ],
      changes: run.isConfined ? { "CLAUDE.md": inliningImports("CLAUDE.md", run) } : {},
    },
    ...Object.entries(CLOUDS).map(([name, cloud]) => isOn(env[`CLAUDE_CODE_USE_${name}`]) && cloud(env)),
  );
}

const checkout: CheckoutFacts = {
  settings: [...within(".claude", "settings.json", "settings.local.json", "agents", "commands"), ".mcp.json"],
  instructions: [["CLAUDE.md", "AGENTS.md"], [".claude/CLAUDE.md"], [".claude/rules"], ["CLAUDE.local.md"]],
  hasImports: true,
  skills: [".claude/skills"],
  distrust({ options, commandLine, ownFile }, { found }) {
    const chosen = fieldsOf(fieldsOf(options.claudeCode).options).settingSources;
    const settingSources = Array.isArray(chosen) && !chosen.includes("user") ? [] : ["user"];
    const usersMode = wordOf(fieldsOf(jsonFile(ownFile("settings.json")).permissions).defaultMode);
    return {
      meta: { claudeCode: { options: { settingSources } } },
      // The adapter takes the first mode from the checkout all the same.
      ...found.length > 0 && { defaults: { mode: [usersMode, "auto", "default"] } },
      hidden: OLDER_ADAPTER.test(commandLine) ? found : [],
      overlooks: ["instructions", "skills"],
    };
  },
  instruct(text, { systemPrompt, append_system_prompt }) {
    if (typeof systemPrompt === "string") return { systemPrompt: `${systemPrompt}\n\n${text}` };
    const users = wordOf(fieldsOf(systemPrompt).append ?? append_system_prompt);
    return { systemPrompt: { append: `${users}\n\n${text}`.trim() } };
  },
};

export const claude: Preset = {
  name: "claude",
  title: "Claude Code",
  command: "claude-agent-acp",
  args: [],
  aliases: ["claude-code-acp", "@zed-industries/claude-code-acp", "mistermorph-acp-claude", "@archkk/acp-claude"],
  npm: { name: "@agentclientprotocol/claude-agent-acp", version: "0.117.1" },
  variables: [
    "ANTHROPIC_*",
    "CLAUDE_*",
    ...["TELEMETRY", "ERROR_REPORTING", "AUTOUPDATER", "PROMPT_CACHING*", "COMPACT", "AUTO_COMPACT"].map((name) =>
      `DISABLE_${name}`
    ),
    ...["API_TIMEOUT_MS", "BASH_DEFAULT_TIMEOUT_MS", "BASH_MAX_TIMEOUT_MS", "BASH_MAX_OUTPUT_LENGTH"],
    ...["MAX_THINKING_TOKENS", "MAX_MCP_OUTPUT_TOKENS", "MCP_TIMEOUT", "MCP_TOOL_TIMEOUT"],
  ],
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
  pathVariables: ["CLAUDE_CODE_EXECUTABLE", "CLAUDE_CODE_CLIENT_CERT", "CLAUDE_CODE_CLIENT_KEY"],
  tempVariables: ["CLAUDE_CODE_TMPDIR"],
  adapt,
  checkout,
  dialect,
  extension: { errorCode: ({ data }) => CODE_BY_ERROR_KIND.get(wordOf(fieldsOf(data).errorKind)) },
};
