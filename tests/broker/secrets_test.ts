import assert from "node:assert/strict";
import process from "node:process";
import { grantProfiles } from "../../lib/broker/grants.ts";
import { secretsOf } from "../../lib/broker/secrets.ts";
import { configSchema } from "../../lib/config/schema.ts";

Object.assign(process.env, {
  SECRETS_TEST_A: "profile-secret-a\n",
  SECRETS_TEST_B: "profile-secret-b",
  SECRETS_TEST_MODEL: "model-key-main",
});

const allow = { url_prefixes: ["https://api.test"], methods: ["GET"] };
const tree = {
  secrets: { allow_profiles: ["A", "basic"], aliases: { OLD: "SECRETS_TEST_B" } },
  auth_profiles: {
    a: { credential: { secret: "${SECRETS_TEST_A}" }, allow },
    unlisted: { credential: { secret_ref: "OLD" }, allow },
    basic: { credential: { secret: "ada@example.com:literal-password" }, allow },
    unset: { credential: { secret: "${SECRETS_TEST_UNSET}" }, allow },
  },
  llm: { api_key: "${SECRETS_TEST_MODEL}", profiles: { b: { api_key: "model-key-b" }, c: { api_key: "ollama" } } },
};
const config = configSchema.parse(tree);

Deno.test("every profile's secret and model key is redacted, and placeholders are not", () => {
  const { redactor } = secretsOf(config, ["key-from-a-flag"]);
  const secrets = "profile-secret-a profile-secret-b literal-password model-key-main model-key-b key-from-a-flag";
  assert.equal(redactor.text(`${secrets} ollama ada@example.com`), `${"[redacted] ".repeat(6)}ollama ada@example.com`);
});

Deno.test("a variable is secret by its name or its value, except for an agent's own model key", () => {
  const isSecret = secretsOf(config).isSecretFor(["ANTHROPIC_*", "MY_KEY", "SECRETS_TEST_A"]);
  const cases = [
    ["SECRETS_TEST_A", "", true],
    ["SECRETS_TEST_B", "", true],
    ["SECRETS_TEST_UNSET", "set by a profile's env", true],
    ["SECRETS_TEST_MODEL", "model-key-main", true],
    ["COPY", "https://x.test/?k=profile%2Dsecret%2Db", true],
    ["MISTER_MORPH_LLM_API_KEY", "any", true],
    ["MISTER_MORPH_TELEGRAM_BOT_TOKEN", "any", true],
    ["OPENAI_API_KEY", "model-key-b", true],
    ["ANTHROPIC_API_KEY", "profile-secret-a", true],
    ["ANTHROPIC_PARENT_API_KEY", "model-key-main", true],
    ["ANTHROPIC_API_KEY", "model-key-main", false],
    ["MY_KEY", "model-key-main", false],
    ["OPENAI_API_KEY", "model-key-other", false],
    ["MISTER_MORPH_MAX_TOKEN_BUDGET", "1000", false],
    ["PATH", "/opt/ollama/bin", false],
  ];
  for (const [name, value, expected] of cases) assert.equal(isSecret(name, value), expected, `${name}=${value}`);
});

Deno.test("a profile is granted only when it is both allowed and asked for, and a child gets a subset", () => {
  assert.deepEqual(grantProfiles(config, {}), []);
  assert.deepEqual(grantProfiles(config, { declared: ["A", "unlisted", "missing", "constructor"] }), ["a"]);
  assert.deepEqual(grantProfiles(config, { declared: ["a"], requested: ["basic"] }), ["a", "basic"]);
  assert.deepEqual(grantProfiles(config, { declared: ["a", "basic"], within: ["basic"] }), ["basic"]);
  assert.deepEqual(grantProfiles(config, { declared: ["a"], within: [] }), []);
  assert.throws(() => grantProfiles(config, { requested: ["a"], within: [] }), /parent run does not have it/);
  assert.throws(() => grantProfiles(config, { requested: ["unlisted"] }), /add it to secrets.allow_profiles/);
  assert.throws(() => grantProfiles(config, { requested: ["basci"] }), /did you mean "basic"/);
  const off = configSchema.parse({ ...tree, secrets: { enabled: false, allow_profiles: ["a"] } });
  assert.deepEqual(grantProfiles(off, { declared: ["a"] }), []);
});
