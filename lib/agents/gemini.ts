import { dirname, join } from "node:path";
import { parseEnv } from "node:util";
import { fieldsOf, wordOf } from "../acp/fields.ts";
import { readSmallFile, statOf } from "../sandbox/links.ts";
import { type Adjustment, combined, type Run, type Variables } from "./adjustment.ts";
import { googleCloud, isOn } from "./clouds.ts";
import { inliningImports } from "./imports.ts";
import { jsonFile, scriptsNamedIn } from "./own_settings.ts";
import { type CheckoutFacts, type Preset, within } from "./preset.ts";

const SETTINGS = ".gemini/settings.json";
const INSTRUCTIONS = ".gemini/GEMINI.md";
const TRUSTED = { GEMINI_CLI_TRUST_WORKSPACE: "true" };

/** It would find the user's `.gemini/.env` only in a folder that it trusts. Of `~/.env`, only its own part is for it. */
function usersVariables({ ownFile, env }: Run): Record<string, string> {
  const own = ownFile(".gemini/.env");
  const text = readSmallFile(own) || readSmallFile(join(dirname(own), "../.env"));
  const isWanted = (name: string): boolean => /^(GEMINI|GOOGLE)_/.test(name) && !(name in env);
  return Object.fromEntries(
    Object.entries(parseEnv(text.trim())).flatMap(([name, value = ""]) => isWanted(name) ? [[name, value]] : []),
  );
}

function adapt(run: Run): Adjustment {
  const { security, hooks, mcpServers } = jsonFile(run.ownFile(SETTINGS));
  const { GOOGLE_APPLICATION_CREDENTIALS, ...own } = usersVariables(run);
  const credentials = GOOGLE_APPLICATION_CREDENTIALS ? { GOOGLE_APPLICATION_CREDENTIALS } : undefined;
  const env: Variables = { ...own, ...credentials, ...run.env };
  const login = wordOf(fieldsOf(fieldsOf(security).auth).selectedType);
  const usesCloud = isOn(env.GOOGLE_GENAI_USE_VERTEXAI) || isOn(env.GEMINI_CLI_USE_COMPUTE_ADC) ||
    ["vertex-ai", "compute-default-credentials"].includes(login);
  // Its file tools refuse any other folder. It would split a path at a comma.
  const roots = [...run.extraRoots.write, ...run.extraRoots.read].filter((root) => !root.includes(","));
  return combined({
    env: own,
    args: roots.map((root) => `--include-directories=${root}`),
    readPaths: scriptsNamedIn(JSON.stringify([hooks, mcpServers])),
    changes: run.isConfined ? { [INSTRUCTIONS]: inliningImports(INSTRUCTIONS, run) } : {},
  }, usesCloud && { ...googleCloud(env), env: credentials });
}

const checkout: CheckoutFacts = {
  settings: within(".gemini", "settings.json", ".env", "agents", "extensions", "policies"),
  instructions: [["GEMINI.md"]],
  hasImports: true,
  skills: [".gemini/skills", ".agents/skills"],
  // In a folder that it does not trust it starts no MCP server, ours or the user's. So it is trusted where that is safe.
  distrust({ takesMcpServers, isConfined }, { folders, found }) {
    const mayLoadEnv = isConfined || takesMcpServers || folders.some((folder) => statOf(join(folder, ".env")));
    const changes = mayLoadEnv ? { [SETTINGS]: { advanced: { ignoreLocalEnv: true } } } : undefined;
    if (found.length > 0 && !takesMcpServers) {
      return { changes, env: { GEMINI_CLI_TRUST_WORKSPACE: "false" }, overlooks: ["instructions", "skills"] };
    }
    // It takes a settings file that it cannot read for an error, and such a folder for none.
    return { changes, env: TRUSTED, hidden: found.map(dirname) };
  },
  trust: () => ({ env: TRUSTED }),
};

export const gemini: Preset = {
  name: "gemini",
  title: "Gemini CLI",
  command: "gemini",
  args: ["--acp"],
  npm: { name: "@google/gemini-cli", version: "0.72.0" },
  variables: [
    "GEMINI_*",
    ...["API_KEY", "CLOUD_PROJECT*", "CLOUD_LOCATION", "GEMINI_*", "GENAI_*"].map((name) => `GOOGLE_${name}`),
  ],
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
  pathVariables: ["GEMINI_SYSTEM_MD"],
  // Its shell tool fails where it cannot open a pseudo-terminal, as under Landlock.
  env: { GEMINI_PTY_INFO: "child_process" },
  adapt,
  checkout,
  // It reads a file before it writes it, and gives up when the callback says that it does not exist yet.
  dialect: { withoutFileCallbacks: true, commandMarks: ["$"] },
  extension: {
    // Trying one of these without its variable would delete the user's Google login.
    unattendedSignIn: { "gemini-api-key": ["GEMINI_API_KEY"], "vertex-ai": ["GOOGLE_GENAI_USE_VERTEXAI"] },
    // When a stream breaks it asks the model again, and marks a thought and the next text.
    restartsMessage: ({ retry, reset }) => retry === true || reset === true,
  },
};
