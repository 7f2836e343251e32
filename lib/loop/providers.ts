export type Protocol = "responses" | "chat" | "anthropic" | "gemini";

export interface Provider {
  /** Providers of one family may share a key and an endpoint. */
  family: string;
  protocol: Protocol;
  /** Without one, the user must give an endpoint. */
  endpoint?: string;
  /** The standard variables for its key and for another endpoint. */
  keyVariables: string[];
  endpointVariable?: string;
  defaultModel?: string;
}

const openai: Provider = {
  family: "openai",
  protocol: "responses",
  endpoint: "https://api.openai.com/v1",
  keyVariables: ["OPENAI_API_KEY"],
  endpointVariable: "OPENAI_BASE_URL",
  defaultModel: "gpt-5.5",
};

function chatAt(family: string, endpoint: string, keyVariable: string): Provider {
  return { family, protocol: "chat", endpoint, keyVariables: [keyVariable] };
}

/** By the Go program's names. With no config, the first whose key variable is set is used. */
export const PROVIDERS: ReadonlyMap<string, Provider> = new Map(Object.entries<Provider>({
  openai,
  anthropic: {
    family: "anthropic",
    protocol: "anthropic",
    endpoint: "https://api.anthropic.com/v1",
    keyVariables: ["ANTHROPIC_API_KEY"],
    endpointVariable: "ANTHROPIC_BASE_URL",
    defaultModel: "claude-sonnet-5",
  },
  gemini: {
    family: "gemini",
    protocol: "gemini",
    endpoint: "https://generativelanguage.googleapis.com/v1beta",
    keyVariables: ["GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY", "GOOGLE_API_KEY"],
    endpointVariable: "GOOGLE_GEMINI_BASE_URL",
    defaultModel: "gemini-flash-latest",
  },
  xai: chatAt("xai", "https://api.x.ai/v1", "XAI_API_KEY"),
  deepseek: chatAt("deepseek", "https://api.deepseek.com/v1", "DEEPSEEK_API_KEY"),
  kimi: chatAt("kimi", "https://api.moonshot.cn/v1", "MOONSHOT_API_KEY"),
  openrouter: chatAt("openrouter", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
  groq: chatAt("groq", "https://api.groq.com/openai/v1", "GROQ_API_KEY"),
  ollama: { family: "ollama", protocol: "chat", endpoint: "http://127.0.0.1:11434/v1", keyVariables: [] },
  openai_resp: openai,
  openai_custom: { ...openai, protocol: "chat" },
  openai_chat_compatible: { family: "openai", protocol: "chat", keyVariables: [] },
  openai_response_compatible: { family: "openai", protocol: "responses", keyVariables: [] },
  anthropic_compatible: { family: "anthropic", protocol: "anthropic", keyVariables: [] },
}));

/** The name of the provider whose own API is at `endpoint`. */
export function providerAt(endpoint: string): string | undefined {
  const origin = URL.parse(endpoint)?.origin;
  return [...PROVIDERS].find(([, known]) => known.endpoint && new URL(known.endpoint).origin === origin)?.[0];
}
