import { type Preset, within } from "./preset.ts";

export const gemini: Preset = {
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
  // It reads a file before it writes it, and gives up when the callback says that it does not exist yet.
  dialect: { withoutFileCallbacks: true },
  // Trying one of these without its variable would delete the user's Google login.
  extension: { unattendedSignIn: { "gemini-api-key": ["GEMINI_API_KEY"], "vertex-ai": ["GOOGLE_GENAI_USE_VERTEXAI"] } },
};
