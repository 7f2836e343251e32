// Runs the real agents against the scripted model, with a dummy key, and with telemetry and updates off.
import { delimiter, join } from "node:path";
import { PRESETS } from "../../lib/agents/presets.ts";
import { cliTest } from "./cli.ts";
import { startFakeModel } from "./fake_model.ts";
import { isInstalled, isOffline, TOOLS_PATH } from "./tools.ts";

export const DUMMY_KEY = "dummy-model-key";

const OPENCODE_MODEL = { limit: { context: 200_000, output: 8000 } };

/** Each agent's files under HOME, and its variables. All are names that its preset passes on. */
const SETUPS = {
  claude: (url) => ({
    files: { ".claude/settings.json": "{}" },
    env: {
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_API_KEY: DUMMY_KEY,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      DISABLE_TELEMETRY: "1",
      DISABLE_ERROR_REPORTING: "1",
      DISABLE_AUTOUPDATER: "1",
    },
  }),
  codex: (url) => ({
    files: {
      ".codex/config.toml": [
        `model_provider = "fake"`,
        `check_for_update_on_startup = false`,
        `[model_providers.fake]`,
        `name = "fake"`,
        `base_url = "${url}/v1"`,
        `env_key = "OPENAI_API_KEY"`,
        `wire_api = "responses"`,
        `[analytics]`,
        `enabled = false`,
        `[feedback]`,
        `enabled = false`,
        `[features]`,
        `plugins = false`,
        `apps = false`,
        "",
      ].join("\n"),
    },
    env: { OPENAI_API_KEY: DUMMY_KEY },
  }),
  gemini: (url) => ({
    files: {
      ".gemini/settings.json": JSON.stringify({
        general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
        privacy: { usageStatisticsEnabled: false },
        telemetry: { enabled: false },
        security: { auth: { selectedType: "gemini-api-key" } },
      }),
    },
    env: { GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: DUMMY_KEY },
  }),
  opencode: (url) => ({
    files: {
      ".config/opencode/opencode.json": JSON.stringify({
        // Without this key OpenCode rewrites the file.
        $schema: "https://opencode.ai/config.json",
        autoupdate: false,
        share: "disabled",
        model: "fake/one",
        small_model: "fake/one",
        enabled_providers: ["fake"],
        provider: {
          fake: {
            npm: "@ai-sdk/openai-compatible",
            name: "Fake",
            options: { baseURL: `${url}/v1`, apiKey: "{env:OPENCODE_FAKE_API_KEY}" },
            models: { one: OPENCODE_MODEL, two: OPENCODE_MODEL },
          },
        },
      }),
    },
    env: {
      OPENCODE_FAKE_API_KEY: DUMMY_KEY,
      OPENCODE_DISABLE_AUTOUPDATE: "1",
      OPENCODE_DISABLE_MODELS_FETCH: "1",
      OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
      OPENCODE_DISABLE_DEFAULT_PLUGINS: "1",
      OPENCODE_DISABLE_SHARE: "1",
    },
  }),
};

export const REAL_AGENTS = Object.keys(SETUPS);

/** Puts the agent on the world's PATH and points it at a new scripted model, which is returned. */
export async function setUpRealAgent(world, agent) {
  const model = await startFakeModel([], { sideRequests: true });
  world.defer(() => model.close());
  const { files, env } = SETUPS[agent](model.url);
  for (const [path, content] of Object.entries(files)) world.write(join(world.home, path), content);
  Object.assign(world.env, env, { PATH: TOOLS_PATH + delimiter + world.env.PATH });
  return model;
}

/**
 * Defines the test once for each real agent, on the binary. It is skipped unless the agent is installed and no other
 * machine can be reached. `body` gets `(world, { agent, model })`:
 *
 *     model.follow([{ shell: "echo hi" }]);
 *     const { json } = await world.run(["acp", "spawn", "--agent", agent, "--json", "Greet"]);
 */
export function realAgentTest(name, body, { agents = REAL_AGENTS, ignore = false } = {}) {
  for (const agent of agents) {
    const canRun = isOffline() && isInstalled(PRESETS.find((preset) => preset.name === agent).command);
    cliTest(
      `${name} [${agent}]`,
      async (world) => body(world, { agent, model: await setUpRealAgent(world, agent) }),
      { runtimes: ["binary"], ignore: ignore || !canRun },
    );
  }
}
