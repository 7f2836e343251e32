// From the `llm` keys and the flags to all that one model needs.
import process from "node:process";
import { parseDuration } from "../base/duration.ts";
import { quote, unlessRefused, UsageError } from "../base/errors.ts";
import { likelySpelling } from "../base/spelling.ts";
import type { ModelConfig } from "../config/llm_schema.ts";
import { expandVariables, variablesIn } from "../config/variables.ts";
import { type Protocol, type Provider, providerAt, PROVIDERS } from "./providers.ts";

const DEFAULT_REQUEST_TIMEOUT_MS = 90_000;
const CREDENTIAL_HEADER = /key|token|auth|secret|password|cookie/i;
/** What belongs to one provider's account, and must not reach another's. */
const ACCOUNT_KEYS: (keyof ModelConfig)[] = ["api_key", "endpoint", "model"];

export interface ModelSettings {
  protocol: Protocol;
  model: string;
  baseUrl: string;
  /** Empty for an endpoint that takes none. */
  apiKey: string;
  /** The key and any credential headers, sent or not, as values or `${VAR}`, for `secretsOf`. */
  secrets: string[];
  headers: Record<string, string>;
  /** The longest silence in a request. 0 means no limit. */
  requestTimeoutMs: number;
  temperature?: number;
  reasoningEffort?: ModelConfig["reasoning_effort"];
  reasoningBudgetTokens?: number;
  maxOutputTokens?: number;
  cacheTtl?: "5m" | "1h";
}

type Lookup = <Key extends keyof ModelConfig>(key: Key) => ModelConfig[Key];

/** Where a model is asked. */
interface Target {
  name: string;
  protocol: Protocol;
  baseUrl: string;
  get: Lookup;
}

/** `layers` are flags, a profile and the top level: the first to set a key wins. Throws a `UsageError`. */
export function resolveModel(layers: ModelConfig[]): ModelSettings {
  const { name, protocol, baseUrl, get } = targetOf(layers);
  if (get("tools_emulation_mode") === "force") {
    throw new UsageError("Cannot use llm.tools_emulation_mode: force. Choose a model that calls tools, and remove it");
  }
  const trusted = layers.filter((layer, index) =>
    (hasKey(layer) || layer.headers) && writtenFor(layers, index) === baseUrl
  );
  const { keyTemplate, apiKey } = keyFor(name, baseUrl, trusted.find(hasKey)?.api_key?.template);
  const model = get("model") ?? providerNamed(providerAt(baseUrl) ?? name).defaultModel;
  if (!model) throw new UsageError(`Cannot tell which model of ${baseUrl} to use: set llm.model, or pass --model`);
  const headers = { ...trusted.find((layer) => layer.headers)?.headers };
  const credentials = layers.flatMap((layer) => unlessRefused(() => Object.entries(layer.headers ?? {})) ?? [])
    .filter(([header]) => CREDENTIAL_HEADER.test(header));
  return {
    protocol,
    model,
    baseUrl,
    apiKey,
    secrets: [keyTemplate, ...credentials.map(([, value]) => value)],
    headers,
    requestTimeoutMs: get("request_timeout") ?? DEFAULT_REQUEST_TIMEOUT_MS,
    temperature: get("temperature"),
    reasoningEffort: get("reasoning_effort"),
    reasoningBudgetTokens: get("reasoning_budget_tokens"),
    maxOutputTokens: get("max_output_tokens") || undefined,
    cacheTtl: cacheTtlOf(get("cache_ttl") ?? (name === "anthropic" ? "short" : "off")),
  };
}

function targetOf(layers: ModelConfig[]): Target {
  const naming = layers.find(providerNamedBy);
  const named = naming && providerNamedBy(naming);
  const get = lookupIn(layers, named && providerNamed(named).family);
  const name = named ?? inferProvider(get);
  const provider = providerNamed(name);
  const written = get("endpoint");
  // The Go program's example config has OpenAI's endpoint, and people leave it when they change the provider.
  const isLeftOver = written && providerAt(written) === "openai" && provider.family !== "openai";
  const endpoint = (!isLeftOver && written) || (!get("api_key") && standardEndpoint(provider)) || provider.endpoint;
  if (!endpoint) throw new UsageError(`Cannot use the provider ${quote(name)}: set llm.endpoint, or pass --endpoint`);
  const baseUrl = baseUrlOf(endpoint, provider.protocol);
  // As in the Go program, `provider: openai` with an endpoint of its own means Chat Completions.
  const isChat = name === "openai" && !naming?.inference_provider && baseUrl !== provider.endpoint;
  return { name, protocol: isChat ? "chat" : provider.protocol, baseUrl, get };
}

/** The endpoint that a layer's key and headers were written for: the one that it has without the layers above it. */
function writtenFor(layers: ModelConfig[], index: number): string | undefined {
  const own = layers.slice(index);
  return unlessRefused(() => {
    const isTied = own.some((layer) => providerNamedBy(layer) || layer.endpoint) ||
      providerOfKey(own[0]!.api_key?.template ?? "");
    // A key that says nothing of its provider is for the one that the flags choose.
    const { provider, model } = layers[0]!;
    return targetOf(isTied ? own : [{ provider, model }, ...own]).baseUrl;
  });
}

function hasKey(layer: ModelConfig): boolean {
  return Boolean(layer.api_key?.template.trim());
}

function providerNamedBy(layer: ModelConfig): string | undefined {
  return (layer.inference_provider ?? layer.provider)?.toLowerCase();
}

function providerNamed(name: string): Provider {
  const provider = PROVIDERS.get(name);
  if (provider) return provider;
  const likely = likelySpelling(name, PROVIDERS.keys());
  const fix = likely
    ? `did you mean ${quote(likely)}?`
    : `expected one of ${[...PROVIDERS.keys()].join(", ")}. For another, use openai_chat_compatible with llm.endpoint`;
  throw new UsageError(`Cannot use the provider ${quote(name)}: ${fix}`);
}

/** Reads a key only when asked, since reading one whose variable is unset throws. */
function lookupIn(layers: ModelConfig[], family: string | undefined): Lookup {
  // A layer that names no provider has that of the layer below it.
  const familyAt = (index: number): string | undefined => {
    const name = layers.slice(index).map(providerNamedBy).find(Boolean);
    return name && (PROVIDERS.get(name)?.family ?? name);
  };
  return (key) =>
    layers.find((layer, index) =>
      (!ACCOUNT_KEYS.includes(key) || (familyAt(index) ?? family) === family) && layer[key] !== undefined &&
      (key !== "api_key" || hasKey(layer))
    )?.[key];
}

function inferProvider(get: Lookup): string {
  const endpoint = get("endpoint");
  if (endpoint) return providerAt(endpoint) ?? "openai";
  const model = get("model") ?? "";
  const byModel = /^claude-/.test(model) ? "anthropic" : /^gemini-/.test(model) ? "gemini" : undefined;
  const key = get("api_key")?.template;
  if (key) return providerOfKey(key) ?? byModel ?? "openai";
  const name = byModel ?? (/^(gpt-|o\d)/.test(model) ? "openai" : withKeyVariable(isSet));
  if (name) return name;
  throw new UsageError(
    "No model is set up. Export OPENAI_API_KEY, ANTHROPIC_API_KEY or GEMINI_API_KEY, or set llm.provider, llm.model " +
      "and llm.api_key in the config. For a local model: --provider ollama --model NAME",
  );
}

function withKeyVariable(test: (variable: string) => boolean): string | undefined {
  return [...PROVIDERS].find(([, { keyVariables }]) => keyVariables.some(test))?.[0];
}

function providerOfKey(template: string): string | undefined {
  return withKeyVariable((variable) => variablesIn(template).includes(variable));
}

function standardEndpoint({ endpointVariable }: Provider): string | undefined {
  return endpointVariable && process.env[endpointVariable];
}

function isSet(variable: string): boolean {
  return Boolean(process.env[variable]?.trim());
}

/** A standard variable's key is for its vendor's own endpoint, and for the one in the variable beside it. */
function keyFor(name: string, baseUrl: string, ownKey?: string): { keyTemplate: string; apiKey: string } {
  const [host, provider] = [providerAt(baseUrl), providerNamed(name)];
  const isStandard = baseUrl === unlessRefused(() => baseUrlOf(standardEndpoint(provider) ?? "", provider.protocol));
  const { keyVariables } = providerNamed(host ?? name);
  const variable = keyVariables.find(isSet);
  const keyTemplate = ownKey ?? (variable ? `\${${variable}}` : "");
  const apiKey = ownKey || host || isStandard ? expandVariables(keyTemplate, "llm.api_key").trim() : "";
  if (!apiKey && host && keyVariables.length) {
    throw new UsageError(`There is no key for ${host}: export ${keyVariables[0]}, or set llm.api_key`);
  }
  if (/[^ -~]/.test(apiKey)) throw new UsageError("Cannot use the model's key: it has a line break or is not ASCII");
  return { keyTemplate, apiKey };
}

/** People write the host alone, the API's root, or the whole URL of a request. */
function baseUrlOf(endpoint: string, protocol: Protocol): string {
  const url = URL.parse(endpoint);
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search) {
    throw new UsageError(
      "Cannot use the model's endpoint: expected a URL such as http://localhost:11434/v1, with no user or query",
    );
  }
  const path = url.pathname.replace(/\/+$/, "");
  const root = path.replace(/\/(chat\/completions|responses|messages)$/, "");
  const isRoot = root !== path || /\/v\d/.test(root);
  return url.origin + root + (isRoot ? "" : protocol === "gemini" ? "/v1beta" : "/v1");
}

function cacheTtlOf(written: string): ModelSettings["cacheTtl"] {
  const ms = { off: 0, false: 0, short: 1, long: Infinity }[written.toLowerCase()] ?? parseDuration(written);
  if (ms === undefined) {
    throw new UsageError(`Cannot use llm.cache_ttl ${quote(written)}: expected off, short, long or a duration`);
  }
  return ms === 0 ? undefined : ms > 5 * 60_000 ? "1h" : "5m";
}
