import type { Options } from "../acp/dialect.ts";
import { fieldsOf } from "../acp/fields.ts";
import { readSmallFile } from "../sandbox/links.ts";
import { type Adjustment, combined, type Run } from "./adjustment.ts";
import { aws } from "./clouds.ts";
import { filesNamedIn, jsonIn, scriptsNamedIn } from "./own_settings.ts";
import { type CheckoutFacts, type Preset, within } from "./preset.ts";

/** Each by today's name, then by the older adapter's. */
const FULL_ACCESS = ["agent-full-access", "full-access"];
const OWN_SANDBOX = ["agent", "auto", "workspace-write"];

const onlyLooks = ({ mode, collaboration_mode }: Options): boolean =>
  mode === "read-only" || collaboration_mode === "plan";

/**
 * Its own sandbox keeps `.git` read-only, and inside ours runs no command unless it can write in every root. So where
 * ours holds it, its own is off. Only its read-only mode asks before every change.
 */
function modeFor({ asks, isConfined, hasWriteRoots, options }: Run): Adjustment {
  const holdsItself = asks || options.mode === "read-only" || (onlyLooks(options) && (hasWriteRoots || !isConfined));
  if (!holdsItself && !isConfined) return {};
  const mode = holdsItself ? ["read-only"] : FULL_ACCESS;
  const replaced = Object.fromEntries([...OWN_SANDBOX, ...FULL_ACCESS].map((chosen) => [chosen, mode]));
  const otherwise = "Your own sandbox cannot start here, so ask for escalated permissions for every command.";
  return { defaults: { mode }, instead: { mode: replaced }, ...holdsItself && { nests: { otherwise } } };
}

function adapt(run: Run): Adjustment {
  const config = readSmallFile(run.ownFile("config.toml")).replaceAll(/^\s*#.*/gm, "");
  const valuesOf = (key: string): string[] =>
    [...config.matchAll(new RegExp(`\\b${key}\\s*=\\s*["']([^"']+)`, "g"))].map(([, value]) => value!);
  return combined(modeFor(run), {
    // It reads anywhere, and takes these for writable.
    directories: run.extraRoots.write,
    variables: valuesOf("env_key").filter((name) => /^\w+$/.test(name)),
    readPaths: [
      ...scriptsNamedIn(config + readSmallFile(run.ownFile("hooks.json"))),
      ...valuesOf("(?:model_instructions_file|model_catalog_json)").flatMap(filesNamedIn),
    ],
  }, valuesOf("model_provider").includes("amazon-bedrock") && aws(run.env));
}

/** It stops at a config above its cwd that it may not open, even an untrusted one. With no markers it looks for none. */
function withoutTrust(config: string): string {
  const markers = config.includes("project_root_markers") ? "" : "project_root_markers = []\n";
  return markers + config.trim().replaceAll(/(\btrust_level["']?\s*=\s*["']+)trusted/g, "$1untrusted");
}

const checkout: CheckoutFacts = {
  settings: within(".codex", "config.toml", "hooks.json", "rules", "agents"),
  instructions: [["AGENTS.override.md", "AGENTS.md"]],
  skills: [".agents/skills", ".codex/skills"],
  distrust({ env, extraRoots, commandLine }, { folders, found }) {
    const config = jsonIn(env.CODEX_CONFIG);
    const untrusted = [...folders, ...extraRoots.write].map((folder) => [folder, { trust_level: "untrusted" }]);
    return {
      env: { CODEX_CONFIG: JSON.stringify({ ...config, projects: Object.fromEntries(untrusted) }) },
      // The older adapters know no such variable. One goes by the user's trust, and nothing is known to stop the other.
      ...found.length > 0 && { changes: { "config.toml": withoutTrust } },
      hidden: commandLine.includes("acp-codex") ? found : [],
      overlooks: ["instructions", "skills"],
    };
  },
  trust({ env, cwd }) {
    const config = jsonIn(env.CODEX_CONFIG);
    const projects = { ...fieldsOf(config.projects), [cwd]: { trust_level: "trusted" } };
    return { env: { CODEX_CONFIG: JSON.stringify({ ...config, projects }) } };
  },
};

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
      ".env",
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
  adapt,
  checkout,
  dialect: {
    values: { mode: { auto: "agent", "full-access": "agent-full-access" } },
    asking: { mode: ["read-only"] },
    onlyLooks,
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
