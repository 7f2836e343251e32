import { type Preset, PRIVATE_CONFIG, PRIVATE_HOME, PROVIDER_KEYS } from "./preset.ts";

type Listed = [name: string, title: string, line: string, variables: string[], npm?: string];

/** The start commands of the public ACP registry. Where these agents keep a login is not known, so none is carried. */
const ROWS: Listed[] = [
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

export const REGISTRY: Preset[] = ROWS.map(presetOf);
