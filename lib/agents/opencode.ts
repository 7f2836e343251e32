import { basename, dirname, join } from "node:path";
import { resolveUserPath } from "../base/paths.ts";
import { readSmallFile, statOf } from "../sandbox/links.ts";
import { type Adjustment, combined, type Run } from "./adjustment.ts";
import { aws, googleCloud } from "./clouds.ts";
import { jsonFile, jsonIn, scriptsNamedIn } from "./own_settings.ts";
import { type CheckoutFacts, type Preset, PRIVATE_CONFIG, PROVIDER_KEYS, within } from "./preset.ts";

const CONFIGS = ["opencode.json", "opencode.jsonc"];
const OWN_CONFIGS = within("opencode", ...CONFIGS, "config.json");
const INSTRUCTIONS = ["AGENTS.md", "CLAUDE.md"];
const ASKING = ["edit", "bash", "webfetch"];
/** Its switch stops these. A second loader ignores the switch, and imports the plugins of a config with other keys. */
const STOPPED_KEYS = [
  ...["$schema", "model", "small_model", "mcp", "permission", "tools", "instructions", "agent", "command"],
  ...["formatter", "lsp", "theme", "share", "autoupdate", "watcher"],
];

const bothNumbers = (...names: string[]): string[] => names.flatMap((name) => [name, `${name}s`]);
const matchesOf = (text: string, pattern: RegExp): string[] => [...text.matchAll(pattern)].map(([, found]) => found!);

function adapt({ ownFile, isUsers, env, options, asks, isConfined, extraRoots }: Run): Adjustment {
  const files = [...OWN_CONFIGS.map(ownFile), ...env.OPENCODE_CONFIG ? [resolveUserPath(env.OPENCODE_CONFIG)] : []];
  const configs = [...files.filter(isUsers).map(jsonFile), jsonIn(env.OPENCODE_CONFIG_CONTENT)];
  const providers = JSON.stringify(configs.map(({ provider }) => provider));
  const model = String(options.model ?? configs.findLast(({ model }) => model)?.model ?? providers);
  const folder = dirname(files[0]!);
  // It does not start without each file that its config takes in, and the config's copy lies elsewhere.
  const taken = matchesOf(JSON.stringify(configs), /\{file:([^}]+)\}/g).map((path) => resolveUserPath(path, folder));
  const anchored = (text: string): string => text.replaceAll(/\{file:(?![~/])/g, () => `{file:${folder}/`);
  const roots = [...extraRoots.write, ...extraRoots.read].map((root) => [`${root}/*`, "allow"]);
  const users = jsonIn(env.OPENCODE_PERMISSION);
  const asked = asks ? ASKING.filter((tool) => users[tool] !== "deny") : [];
  const permission = {
    ...roots.length > 0 && { external_directory: Object.fromEntries(roots) },
    ...users,
    ...Object.fromEntries(asked.map((tool) => [tool, "ask"])),
  };
  return combined(
    {
      env: { OPENCODE_PERMISSION: JSON.stringify(permission) },
      variables: matchesOf(providers, /\{env:(\w+)\}/g),
      readPaths: [...taken, ...scriptsNamedIn(JSON.stringify(configs))],
      changes: isConfined ? Object.fromEntries(OWN_CONFIGS.map((name) => [name, anchored])) : {},
    },
    model.includes("amazon-bedrock") && aws(env),
    model.includes("google-vertex") && googleCloud(env),
  );
}

function isStopped(path: string): boolean {
  if (!CONFIGS.includes(basename(path))) return !basename(path).startsWith("plugin");
  const text = readSmallFile(path);
  // No second reading of the text may find what ours did not.
  return text !== "" && !/plugin|\\u|\{file:/i.test(text) &&
    Object.keys(jsonIn(text)).every((key) => STOPPED_KEYS.includes(key));
}

const checkout: CheckoutFacts = {
  settings: [...CONFIGS, ...within(".opencode", ...CONFIGS, ...bothNumbers("plugin", "tool", "agent"))],
  instructions: [INSTRUCTIONS],
  skills: within(".opencode", ...bothNumbers("skill")),
  distrust({ env }, { folders, found }) {
    const config = jsonIn(env.OPENCODE_CONFIG_CONTENT);
    // The switch drops these too.
    const files = folders.toReversed().flatMap((folder) =>
      INSTRUCTIONS.map((name) => join(folder, name)).find(statOf) ?? []
    );
    const instructions = [config.instructions ?? [], files.filter((file) => !file.includes("{"))].flat();
    return {
      env: {
        OPENCODE_DISABLE_PROJECT_CONFIG: "1",
        OPENCODE_CONFIG_CONTENT: JSON.stringify({ ...config, instructions }),
      },
      hidden: found.filter((path) => !isStopped(path)),
      overlooks: ["skills"],
    };
  },
};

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
        ...OWN_CONFIGS,
        ...within("opencode", "AGENTS.md", "package.json"),
        ...within("opencode", ...bothNumbers("agent", "command", "plugin", "skill", "tool")),
        ...PRIVATE_CONFIG.settings!,
      ],
    },
  ],
  reads: ["~/.agents/skills", "~/.claude/skills", "~/.claude/CLAUDE.md"],
  pathVariables: ["OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR"],
  passwordVariables: ["OPENCODE_SERVER_PASSWORD"],
  adapt,
  checkout,
};
