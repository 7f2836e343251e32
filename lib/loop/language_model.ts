// The only code that loads a provider, and it loads just the one in use.
import type { JSONValue, LanguageModel } from "ai";
import type { ModelSettings } from "./model_settings.ts";

export interface ProviderCall {
  model: LanguageModel;
  providerOptions?: Record<string, Record<string, JSONValue | undefined>>;
}

/** A redirect to another host would take `x-api-key` along. */
const fetchWithoutRedirects: typeof fetch = (url, options) => fetch(url, { ...options, redirect: "manual" });

export async function loadModel(settings: ModelSettings): Promise<ProviderCall> {
  const { protocol, model, baseUrl, apiKey, headers, cacheTtl, reasoningBudgetTokens: budget } = settings;
  // Given no key at all, a provider would look for its standard variable.
  const options = { baseURL: baseUrl, apiKey: apiKey || "none", headers, fetch: fetchWithoutRedirects };
  switch (protocol) {
    case "chat": {
      const { createOpenAICompatible } = await import("@ai-sdk/openai-compatible");
      return { model: createOpenAICompatible({ ...options, apiKey, name: "chat", includeUsage: true })(model) };
    }
    case "responses": {
      const { createOpenAI } = await import("@ai-sdk/openai");
      // Each request carries the whole conversation, so the server need keep nothing.
      return { model: createOpenAI(options).responses(model), providerOptions: { openai: { store: false } } };
    }
    case "anthropic": {
      const { createAnthropic } = await import("@ai-sdk/anthropic");
      const anthropic = {
        cacheControl: cacheTtl && { type: "ephemeral", ttl: cacheTtl },
        thinking: budget ? { type: "enabled", budgetTokens: budget } : undefined,
      };
      return { model: createAnthropic(options)(model), providerOptions: { anthropic } };
    }
    case "gemini": {
      const { createGoogle } = await import("@ai-sdk/google");
      const google = { thinkingConfig: budget ? { thinkingBudget: budget } : undefined };
      return { model: createGoogle(options)(model), providerOptions: { google } };
    }
  }
}
