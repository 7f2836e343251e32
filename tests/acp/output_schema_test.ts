import assert from "node:assert/strict";
import * as fc from "fast-check";
import { findJson } from "../../lib/task/find_json.ts";
import { checkAnswer, parseOutputSchema } from "../../lib/task/structured_output.ts";
import { cliTest } from "../support/cli.ts";
import { spawnScript, toolCall } from "../support/wire.ts";

const SCHEMA = JSON.stringify({ type: "object", required: ["n"], properties: { n: { type: "integer" } } });
const turns = (...answers) => ({ "session/prompt": answers.map((say) => [{ say }]) });

cliTest("the JSON of the final message is the output", async (world) => {
  world.write("schema.json", `\ufeff${SCHEMA}\r\n`);
  const steps = [{ say: 'Draft: {"n": 0}' }, toolCall({}), { say: 'Here:\n```json\n{"n": 1234567890123456789}\n```' }];
  const { json, stdout, sent } = await spawnScript(world, steps, { flags: ["--output-schema", "schema.json"] });
  assert.deepEqual([json.output_kind, json.output_schema, json.summary], [
    "json",
    "schema.json",
    "subtask completed with structured output",
  ]);
  assert.match(stdout, /"output": \{\s*"n": 1234567890123456789\s*\}/);
  assert.deepEqual(sent("session/prompt").map(({ prompt }) => prompt[0].text.includes(SCHEMA)), [true]);
});

cliTest("an answer may nest 100 levels, and a deeper one is the agent's fault", async (world) => {
  const flags = ["--output-schema", '{"type":"array","items":{"$ref":"#"}}'];
  for (const [depth, code] of [[100, ""], [101, "schema_mismatch"], [100_000, "schema_mismatch"]]) {
    const { json } = await spawnScript(world, turns("[".repeat(depth) + "]".repeat(depth)), { flags });
    assert.equal(json.error_code, code, json.error);
  }
});

cliTest("a mismatch gets one follow-up with the errors", async (world) => {
  const flags = ["--output-schema", SCHEMA];
  const mended = await spawnScript(world, turns('{"n": "one"}', '{"n": 1}'), { flags });
  assert.deepEqual([mended.code, mended.json.output], [0, { n: 1 }]);
  assert.match(mended.sent("session/prompt")[1].prompt[0].text, /#\/n: .*"integer"/);
  const { code, json, sent } = await spawnScript(world, turns("No.", "{}"), { flags });
  assert.deepEqual([code, json.error_code, json.output_kind, json.output, sent("session/prompt").length], [
    1,
    "schema_mismatch",
    "text",
    "{}",
    2,
  ]);
  assert.match(json.error, /required property "n"/);
});

cliTest("a bare label takes any JSON, also when its end comes after the turn", async (world) => {
  const steps = [{ say: "[1," }, { reply: { stopReason: "end_turn" } }, { say: " 2]" }];
  const { json, sent } = await spawnScript(world, steps, { flags: ["--output-schema", "subtask.list.v1"] });
  assert.deepEqual([json.output, json.output_schema, sent("session/prompt").length], [[1, 2], "subtask.list.v1", 1]);
});

cliTest("a bad schema is refused before the agent starts", async (world) => {
  for (
    const [schema, message] of [["shema.json", /no such file/], ["{oops", /Invalid output schema/], [
      '{"properties":{"a":{"type":"strng"}}}',
      /properties\/a\/type/,
    ]]
  ) {
    const { code, json, methods } = await spawnScript(world, [], { flags: ["--output-schema", schema] });
    assert.deepEqual([code, methods], [2, []]);
    assert.match(json.error, message);
  }
});

Deno.test("an answer that is ambiguous or cut off is never taken for the value", async () => {
  const label = await parseOutputSchema("label");
  for (const answer of ['{"a": {"b": 1}', "See [1] for more.", 'Either {"a": 1} or {"a": 2}']) {
    assert.ok((await checkAnswer(label, answer)).problems, answer);
  }
  assert.deepEqual((await checkAnswer(label, 'As [1] says: {"a": "}"}')).value, { a: "}" });
});

Deno.test("findJson finds any object in any prose, fenced or not", () => {
  const prose = fc.stringMatching(/^[\w .,!?'"\n:]*$/);
  const object = fc.dictionary(fc.string(), fc.jsonValue());
  fc.assert(
    fc.property(
      prose,
      object,
      prose,
      fc.constantFrom("", "\n```json\n", "\r\n```\r\n"),
      fc.constantFrom(0, 2),
      (before, value, after, fence, indent) => {
        const text = JSON.stringify(value, null, indent);
        const answer = `x${before}${fence}${text}${fence && "\n```\n"}${after}`;
        assert.deepEqual(findJson(answer), [text]);
      },
    ),
    { seed: 1, numRuns: 300 },
  );
});

Deno.test("a schema is checked whichever draft it declares, and however it spells that", async () => {
  for (const draft of ["draft-04/schema#", "draft-06/schema#", "draft-07/schema", "draft/2020-12/schema", "schema#"]) {
    const schema = await parseOutputSchema(`{"$schema": "https://json-schema.org/${draft}", "required": ["a"]}`);
    assert.deepEqual(
      [(await checkAnswer(schema, '{"a": 1}')).value, (await checkAnswer(schema, "{}")).problems.length],
      [{ a: 1 }, 1],
    );
  }
});
