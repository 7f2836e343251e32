import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { cliTest } from "../support/cli.ts";
import { INPUT_TOKENS, OUTPUT_TOKENS } from "../support/fake_model.ts";
import { BINARY_ONLY, fakeModel, MODEL_KEY, parentModel } from "./support.ts";

const READ_THEN_ANSWER = [{ say: "Reading", calls: [{ tool: "read_file", args: { path: "a.txt" } }] }, {
  say: "It is 猫",
}];
const BEARER = ["authorization", `Bearer ${MODEL_KEY}`];
const AT_ONCE = { "retry-after": "0" };

const WIRES = [
  {
    llm: { inference_provider: "openai", model: "gpt-5.5", reasoning_effort: "low" },
    path: "/v1/responses",
    header: BEARER,
    sent: (body) => [[body.store, false], [body.reasoning.effort, "low"]],
  },
  {
    llm: { provider: "openai", model: "qwen3", temperature: "0.5", max_output_tokens: 900 },
    path: "/v1/chat/completions",
    header: BEARER,
    sent: (body) => [[body.temperature, 0.5], [body.max_tokens, 900], [body.stream_options.include_usage, true]],
  },
  {
    llm: { provider: "anthropic", model: "claude-sonnet-4-5", reasoning_budget_tokens: 2048, cache_ttl: "long" },
    path: "/v1/messages",
    header: ["x-api-key", MODEL_KEY],
    sent: (body) => [[body.thinking.budget_tokens, 2048], [body.cache_control.ttl, "1h"]],
  },
  {
    llm: { provider: "Gemini", model: "gemini-2.5-pro", reasoning_budget_tokens: 512 },
    path: "/v1beta/models/gemini-2.5-pro:streamGenerateContent?alt=sse",
    header: ["x-goog-api-key", MODEL_KEY],
    sent: (body) => [[body.generationConfig.thinkingConfig.thinkingBudget, 512]],
  },
];

for (const { llm, path, header: [header, key], sent } of WIRES) {
  cliTest(`run speaks ${path}: a retry, a tool call, its result and the answer`, async (world) => {
    world.write("a.txt", "猫\n");
    const model = await fakeModel(world, [{ status: 429, headers: AT_ONCE }, ...READ_THEN_ANSWER]);
    world.config({ llm: { ...llm, endpoint: model.url, api_key: MODEL_KEY, headers: { "X-Team": "blue" } } });
    const { code, json, stderr } = await world.run(["run", "--task", "What is in a.txt?"]);
    assert.deepEqual([code, json.status, json.output, json.steps], [0, "done", "It is 猫", 2]);
    assert.equal(json.usage.total_tokens, 2 * (INPUT_TOKENS + OUTPUT_TOKENS));
    assert.match(stderr, /^note: .* answered 429: .*Trying again in 0ms\n$/);
    assert.match(model.conversations.at(-1).results[0], /猫/);
    assert.equal(model.requests.length, 3);
    for (const { url, headers, body } of model.requests) {
      assert.deepEqual([url, headers[header], headers["x-team"]], [path, key, "blue"]);
      for (const [actual, expected] of sent(body)) assert.equal(actual, expected);
    }
  });
}

cliTest("with no llm config, run takes the standard variable that is set, or says what to set", async (world) => {
  const model = await fakeModel(world, [{ say: "hi" }]);
  const cases = [
    ["OPENAI_API_KEY", "OPENAI_BASE_URL", /chat\/completions/],
    ["ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", /messages/],
    ["GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL", /streamGenerateContent/],
  ];
  for (const [key, base, path] of cases) {
    const { json } = await world.run(["run"], { stdin: "Greet", env: { [key]: MODEL_KEY, [base]: model.url } });
    assert.equal(json.output, "hi", key);
    assert.match(model.requests.at(-1).url, path);
    assert.match(JSON.stringify(model.requests.at(-1).headers), new RegExp(MODEL_KEY));
  }
  const { code, stderr, json } = await world.run(["run", "Greet"]);
  assert.deepEqual([code, json.error_code], [2, "invalid_request"]);
  assert.match(stderr, /OPENAI_API_KEY, ANTHROPIC_API_KEY or GEMINI_API_KEY/);

  const local = ["--provider", "ollama", "--endpoint", model.url, "--model", "qwen3"];
  assert.equal((await world.run(["run", ...local, "Greet"], { env: { OPENAI_API_KEY: MODEL_KEY } })).code, 0);
  assert.equal(model.requests.at(-1).headers.authorization, undefined);
}, BINARY_ONLY);

cliTest("server errors are retried, others are not, and an echoed key stays out of the error", async (world) => {
  const model = await parentModel(world, []);
  const cases = [
    [{ status: 503, headers: AT_ONCE }, 5, "model_error"],
    [{ status: 429, headers: { "retry-after": "3600" } }, 1, "model_error"],
    [{ status: 400 }, 1, "model_error"],
    [{ status: 307, headers: { location: `${model.url}/elsewhere/v1/chat/completions` } }, 1, "model_error"],
    [{ status: 401, message: `Bad key ${MODEL_KEY}` }, 1, "auth_required"],
  ];
  for (const [step, requests, errorCode] of cases) {
    model.requests.length = 0;
    model.follow(() => step);
    const { code, json, stdout, stderr } = await world.run(["run", "Greet"]);
    assert.deepEqual([code, json.error_code, model.requests.length], [1, errorCode, requests], json.error);
    assert.match(json.error, new RegExp(`answered ${step.status}`));
    assert.ok(!(stdout + stderr).includes(MODEL_KEY));
  }
}, BINARY_ONLY);

cliTest(
  "a reply that stalls or breaks off is asked for again, and its half is no part of the answer",
  async (world) => {
    const chunk = (content, finish_reason = null) =>
      `data: ${JSON.stringify({ choices: [{ index: 0, delta: { content }, finish_reason }] })}\n\n`;
    const replies = [
      (response) => response.write(chunk("Stalled")),
      (response) => response.end(chunk("Broken")),
      (response) => response.end(`${chunk("Whole", "stop")}data: [DONE]\n\n`),
    ];
    const server = createServer((request, response) => {
      request.resume();
      (replies.length > 1 ? replies.shift() : replies[0])(response.setHeader("content-type", "text/event-stream"));
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    world.defer(() => new Promise((done) => server.close(done).closeAllConnections()));
    const flags = ["--endpoint", `http://127.0.0.1:${server.address().port}`, "--model", "m"];
    const { json, stderr } = await world.run(["run", ...flags, "--llm-request-timeout", "2s", "Greet"]);
    assert.deepEqual([json.status, json.output], ["done", "Whole"]);
    assert.match(stderr, /sent nothing for 2s/);
  },
);

cliTest("a route starts with its profile and falls back to the next", async (world) => {
  const script = ({ model, turn }) =>
    model === "broken" ? { status: 404 } : turn ? { say: model } : { tool: "read_file", args: { path: "none" } };
  const model = await parentModel(world, script, {
    llm: {
      profiles: { first: { model: "broken" }, cheap: { model: "small" }, unused: { provider: "bedrock" } },
      routes: { main_loop: { profile: "first", fallback_profiles: ["default"] }, think: "unused" },
    },
  });
  const { json, stderr } = await world.run(["run", "Greet"]);
  assert.equal(json.output, "scripted");
  assert.deepEqual(model.conversations.map(({ model }) => model), ["broken", "scripted", "scripted"]);
  assert.match(stderr, /Falling back to scripted/);
  assert.equal((await world.run(["run", "--profile", "cheap", "Greet"])).json.output, "small");
}, BINARY_ONLY);
