import assert from "node:assert/strict";
import { resolveModel } from "../../lib/loop/model_settings.ts";
import { chooseModels } from "../../lib/loop/model_routes.ts";
import { llmSchema } from "../../lib/config/llm_schema.ts";

const resolve = (...layers) => resolveModel(layers.map((layer) => llmSchema.parse(layer)));
const own = { api_key: "own-key", model: "m" };
const OPENAI = "https://api.openai.com";

Deno.test("resolveModel gives each way to name a provider its protocol and URL", () => {
  const cases = [
    [{}, "responses", `${OPENAI}/v1`],
    [{ provider: "openai", endpoint: OPENAI }, "responses", `${OPENAI}/v1`],
    [{ provider: "openai", endpoint: "https://api.deepseek.com/" }, "chat", "https://api.deepseek.com/v1"],
    [{ provider: "openai_custom", endpoint: "http://h:1/v1/" }, "chat", "http://h:1/v1"],
    [{ provider: "openai_resp", endpoint: "http://h/api/v4" }, "responses", "http://h/api/v4"],
    [{ endpoint: "http://h/x/chat/completions" }, "chat", "http://h/x"],
    [{ endpoint: "https://api.anthropic.com" }, "anthropic", "https://api.anthropic.com/v1"],
    [{ provider: "anthropic", endpoint: OPENAI }, "anthropic", "https://api.anthropic.com/v1"],
    [{ inference_provider: "anthropic_compatible", endpoint: "http://h/a" }, "anthropic", "http://h/a/v1"],
    [{ inference_provider: "groq", provider: "openai" }, "chat", "https://api.groq.com/openai/v1"],
    [{ model: "gemini-9", provider: "" }, "gemini", "https://generativelanguage.googleapis.com/v1beta"],
  ];
  for (const [llm, ...expected] of cases) {
    const { protocol, baseUrl } = resolve({ ...own, ...llm });
    assert.deepEqual([protocol, baseUrl], expected, JSON.stringify(llm));
  }
});

Deno.test("resolveModel keeps one provider's key, headers and endpoint from another", () => {
  const top = { ...own, provider: "anthropic", headers: { "X-Token": "t" }, temperature: 1 };
  const same = resolve({ model: "other" }, top);
  assert.deepEqual([same.apiKey, same.model, same.secrets], ["own-key", "other", ["own-key", "t"]]);
  const other = resolve({ provider: "ollama", model: "q" }, { model: "between" }, top);
  assert.deepEqual([other.apiKey, other.headers, other.temperature], ["", {}, 1]);
  assert.equal(resolve({ provider: "gemini" }, own).apiKey, "own-key");
});

Deno.test("resolveModel says what is wrong and what to set", () => {
  const cases = [
    [{ provider: "bedrock" }, /provider "bedrock": expected one of openai, /],
    [{ provider: "antropic" }, /did you mean "anthropic"/],
    [{ inference_provider: "openai_chat_compatible" }, /set llm.endpoint/],
    [{ provider: "ollama", model: "" }, /set llm.model/],
    [{ endpoint: "localhost:11434" }, /expected a URL/],
    [{ endpoint: "http://me:hunter2@h" }, /^(?!.*hunter2).*no user/],
    [{ api_key: "two\nlines" }, /line break/],
    [{ api_key: "${NEVER_SET_KEY}" }, /NEVER_SET_KEY is not set/],
    [{ tools_emulation_mode: "force" }, /tools_emulation_mode/],
    [{ cache_ttl: "soon" }, /cache_ttl "soon"/],
  ];
  for (const [llm, message] of cases) assert.throws(() => resolve({ ...own, ...llm }), message);
});

Deno.test("chooseModels puts a candidate with no weight after the others, and fallbacks last", () => {
  const candidates = [{ profile: "a", weight: 0 }, { profile: "b", weight: 2 }];
  const profiles = { a: { model: "A" }, b: { model: "B" } };
  const llm = llmSchema.parse({
    ...own,
    profiles,
    routes: { main_loop: { candidates, fallback_profiles: "default" } },
  });
  assert.deepEqual(chooseModels({ llm }, {}).route.map(({ model }) => model), ["B", "A", "m"]);
  assert.throws(() => chooseModels({ llm }, {}, "cheap"), /Unknown llm profile "cheap"/);
});
