import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import * as fc from "fast-check";
import { LineSplitter } from "../../lib/acp/lines.ts";
import { Tail } from "../../lib/base/tail.ts";
import { Transcript } from "../../lib/task/transcript.ts";

const SEEDED = { seed: 1, numRuns: 300 };
const anyText = fc.string({ unit: fc.constantFrom("a", "\n", "\r", "é", "語", "😀"), size: "medium" });

Deno.test("LineSplitter gives the same lines wherever the bytes are cut", () => {
  fc.assert(
    fc.property(anyText, fc.integer({ min: 1, max: 9 }), (text, size) => {
      const [bytes, splitter, lines] = [Buffer.from(text), new LineSplitter(1000), []];
      for (let at = 0; at < bytes.length; at += size) lines.push(...splitter.push(bytes.subarray(at, at + size)));
      assert.deepEqual([...lines, splitter.rest()], text.split("\n"));
    }),
    SEEDED,
  );
});

Deno.test("Tail keeps the longest ending that fits, on a character boundary", () => {
  fc.assert(
    fc.property(fc.array(anyText), fc.nat(60), (pieces, limit) => {
      const tail = new Tail(limit);
      for (const piece of pieces) tail.add(piece);
      const expected = [...pieces.join("")];
      while (Buffer.byteLength(expected.join("")) > limit) expected.shift();
      assert.deepEqual([tail.text(), tail.truncated], [expected.join(""), Buffer.byteLength(pieces.join("")) > limit]);
    }),
    SEEDED,
  );
});

Deno.test("LineSplitter gives back a line that is too long to wait in memory", () => {
  const line = `\ufeff${"é語😀a".repeat(100_000)}`;
  const [bytes, splitter, lines] = [Buffer.from(`${line}\n${line}`), new LineSplitter(2_000_000), []];
  for (let at = 0; at < bytes.length; at += 65_537) lines.push(...splitter.push(bytes.subarray(at, at + 65_537)));
  assert.deepEqual([...lines, splitter.rest()].map((text) => text === line), [true, true]);
});

Deno.test("Transcript keeps a long text whole, with characters that are split between its pieces", () => {
  const [text, transcript] = ["😀語".repeat(200_000), new Transcript(assert.fail)];
  for (let at = 0; at < text.length; at += 1000) {
    transcript.add({ type: "text", text: text.slice(at, at + 1000) });
    if (at === 300_000) assert.ok(transcript.text === text.slice(0, 301_000));
  }
  assert.ok(transcript.text === text);
});
