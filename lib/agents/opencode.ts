import { type Preset, PRIVATE_CONFIG, PROVIDER_KEYS, within } from "./preset.ts";

export const opencode: Preset = {
  name: "opencode",
  title: "OpenCode",
  command: "opencode",
  args: ["acp"],
  npm: { name: "opencode-ai", version: "1.19.6" },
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
  dialect: { asking: { env: { OPENCODE_PERMISSION: '{"edit":"ask","bash":"ask","webfetch":"ask"}' } } },
};
