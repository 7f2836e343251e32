import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import * as fc from "fast-check";
import { LineSplitter } from "../../lib/acp/lines.ts";
import { Tail } from "../../lib/base/tail.ts";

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
