import * as fc from "fast-check";
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { compilePatterns } from "../../lib/broker/patterns.ts";
import { Redactor } from "../../lib/broker/redactor.ts";
import { ENCODINGS, KEY } from "./api.ts";

const SETTINGS = { seed: 5, numRuns: 600 };
const tricky = (length) => fc.string({ unit: fc.constantFrom(...'ab12%\\&<>;#/+_ "u'), ...length });
const secret = fc.oneof(fc.string({ minLength: 12, maxLength: 60 }), tricky({ minLength: 12, maxLength: 30 }))
  .filter((text) => text === text.trim());
const around = fc.oneof(fc.string(), tricky({}));
const encoding = fc.constantFrom(...Object.keys(ENCODINGS));

Deno.test("a secret is found in every encoding, whatever stands around it", () => {
  fc.assert(
    fc.property(secret, around, around, encoding, (secret, before, after, name) => {
      const echoed = ENCODINGS[name](before + secret + after);
      const safe = new Redactor([secret]).text(echoed);
      const kept = safe.replaceAll("[redacted]", "");
      assert.ok(echoed.length - kept.length >= secret.length, safe);
      assert.ok(!safe.includes(secret));
    }),
    { ...SETTINGS, numRuns: 2000 },
  );
});

Deno.test("a stream gives what the whole text gives, however it is split", () => {
  const sizes = fc.array(fc.integer({ min: 1, max: 9 }), { minLength: 1 });
  fc.assert(
    fc.property(secret, around, encoding, sizes, (secret, between, name, sizes) => {
      const redactor = new Redactor([secret, KEY]);
      const text = ENCODINGS[name](between + secret + between + KEY + secret.slice(0, 7));
      const stream = redactor.stream();
      let output = "";
      for (let at = 0, turn = 0; at < text.length; turn++) {
        output += stream.push(text.slice(at, at += sizes[turn % sizes.length]));
      }
      assert.equal(output + stream.end(), redactor.text(text));
    }),
    SETTINGS,
  );
});

Deno.test("text and bytes without a secret pass unchanged", () => {
  const redactor = new Redactor([KEY]);
  fc.assert(
    fc.property(fc.oneof(around, fc.string({ unit: "binary" })), fc.uint8Array(), (text, bytes) => {
      const nearMiss = text + KEY.slice(0, -1) + "!";
      assert.equal(redactor.text(nearMiss), nearMiss);
      assert.deepEqual(redactor.bytes(bytes), bytes);
    }),
    SETTINGS,
  );
});

Deno.test("a stream holds back only what could start a secret", () => {
  const stream = new Redactor([KEY]).stream();
  assert.deepEqual(["Hello, ", "take sk-li", "on."].map(stream.push), ["Hello, ", "take ", "sk-lion."]);
});

Deno.test("a cut leaves no part of a secret, and tells nothing of a guess", () => {
  const redactor = new Redactor([KEY]);
  const cut = (text, limit) => Buffer.from(redactor.bytes(Buffer.from(text), limit)).toString();
  for (let limit = 3; limit < KEY.length + 2; limit++) assert.equal(cut(`a ${KEY} b`, limit), "a [redacted]");
  assert.equal(cut("a sk-live and so on", 9), "a sk-live");
});

Deno.test("JSON keys, numbers, errors, non-ASCII and nested secrets are redacted", () => {
  const redactor = new Redactor(["12345678", "pässwörd-日本", "token-abc", "token-abc-longer"]);
  assert.deepEqual(
    redactor.json({ "token-abc": [12345678, 7, null, { a: "token-abc-longer!" }] }),
    { "[redacted]": ["[redacted]", 7, null, { a: "[redacted]!" }] },
  );
  for (const name of ["plain", "percent", "unicode", "hex", "decimalEntities"]) {
    assert.equal(redactor.text(ENCODINGS[name]("pässwörd-日本")), "[redacted]", name);
  }
  const error = redactor.error(new Error("bad token-abc", { cause: "token-abc" }));
  assert.deepEqual([error.message, error.stack, error.cause], ["bad [redacted]", "bad [redacted]", undefined]);
});

Deno.test("large bytes are redacted as their text is, wherever the secrets and the cut fall", () => {
  const redactor = new Redactor([KEY]);
  fc.assert(
    fc.property(fc.nat(200), encoding, (shift, name) => {
      const text = `${"-".repeat(65_536 - shift)}${ENCODINGS[name](KEY)}${"-".repeat(70_000)}`;
      const bytes = redactor.bytes(Buffer.from(`${text}${KEY} and more`), text.length + 3);
      assert.ok(Buffer.from(bytes).toString() === `${redactor.text(text)}[redacted]`);
    }),
    { ...SETTINGS, numRuns: 100 },
  );
});

Deno.test("a secret is found after any run of backslashes", () => {
  for (const secret of [KEY, `/${KEY}`, `\\${KEY}`]) {
    const redactor = new Redactor([secret]);
    for (let run = 0; run < 20; run++) {
      for (const name of ["plain", "json", "jsonTwice", "unicode", "percent"]) {
        const safe = redactor.text("\\".repeat(run) + ENCODINGS[name](secret));
        assert.match(safe, /^[\\"]*\[redacted\][\\"]*$/, `${run} ${name}`);
      }
    }
  }
});

Deno.test("patterns match in whole and in streamed text, and leave bytes, numbers and keys alone", () => {
  const cases = [
    [["(?i)acme-\\d+"], "😀 ACME-12 and\nacme-3", "😀 [redacted] and\n[redacted]"],
    [["ab", "bcd", "x*"], "-abcd-", "-[redacted]-"],
    [["(?s)BEGIN.*?END"], "a\nBEGIN\nb\nEND\nc", "a\n[redacted]\nc"],
    [["\\d{4}"], `${KEY} 1234`, "[redacted] [redacted]"],
  ];
  for (const [expressions, text, expected] of cases) {
    const matching = new Redactor([KEY]).with(compilePatterns(expressions));
    const stream = matching.stream();
    assert.equal(matching.text(text), expected);
    assert.equal([...text].map((character) => stream.push(character)).join("") + stream.end(), expected);
  }
  const digits = new Redactor([]).with(compilePatterns(["\\d{4}"]));
  assert.deepEqual(digits.json({ 1234: [1234, "1234"] }), { 1234: [1234, "[redacted]"] });
  assert.deepEqual(digits.bytes(Buffer.from("1234")), Buffer.from("1234"));
});

Deno.test("a pattern hides what JavaScript's own expression finds", () => {
  const atom = fc.tuple(fc.constantFrom("a", "b", "\\d", "\\s", "[^a]", "(?:a|b1)"), fc.constantFrom("", "+", "{2}"));
  const edge = fc.constantFrom("", "", "\\b", "\\B", "^", "$");
  const expression = fc.tuple(edge, fc.array(atom, { minLength: 1, maxLength: 3 }), edge)
    .map((parts) => parts.flat(2).join(""));
  const text = fc.string({ unit: fc.constantFrom(..."ab1 \n語") });
  fc.assert(
    fc.property(expression, text, (expression, text) => {
      const expected = text.replaceAll(new RegExp(expression, "gm"), "[redacted]");
      assert.equal(compilePatterns([`(?m)${expression}`]).redact(text), expected);
    }),
    { ...SETTINGS, numRuns: 3000 },
  );
});
