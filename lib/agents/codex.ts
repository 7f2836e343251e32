import { fieldsOf } from "../acp/fields.ts";
import type { Preset } from "./preset.ts";

export const codex: Preset = {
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
  dialect: {
    values: { mode: { auto: "agent", "full-access": "agent-full-access" } },
    asking: { options: { mode: "read-only" } },
  },
  extension: {
    unattendedSignIn: {
      "api-key": ["CODEX_API_KEY", "OPENAI_API_KEY"],
      "codex-api-key": ["CODEX_API_KEY"],
      "openai-api-key": ["OPENAI_API_KEY"],
    },
    // It ends a turn normally when its model fails. Only a status update tells.
    reportsModelFailure: ({ _meta }) => fieldsOf(fieldsOf(fieldsOf(_meta).codex).threadStatus).type === "systemError",
  },
};
