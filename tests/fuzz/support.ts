// The files here are not named *_test.ts, so only `deno task fuzz [SEED [SECONDS]]` runs them.
import * as fc from "fast-check";

const [seed = 1, seconds = 60] = Deno.args.map(Number);

/** Tries inputs until the time is up. A failure prints the smallest input that it found. */
export async function fuzz(input, check) {
  const plugins = [fc.interruptAfterTimeLimit(seconds * 1000)];
  await fc.assert(fc.asyncProperty(input, async (value) => void await check(value)), {
    seed,
    numRuns: Infinity,
    plugins,
  });
}

/** One of the samples, after up to six edits that each replace a few characters with one of the pieces. */
export function mutated(samples, pieces) {
  const piece = fc.oneof({ arbitrary: fc.constantFrom("", ...pieces), weight: 5 }, fc.string({ unit: "binary" }));
  const edit = fc.tuple(fc.nat(), fc.nat(4), piece, fc.constantFrom(1, 1, 1, 2, 3000));
  return fc.tuple(fc.constantFrom(...samples), fc.array(edit, { maxLength: 6 })).map(([sample, edits]) =>
    edits.reduce((text, [place, removed, inserted, times]) => {
      const at = place % (text.length + 1);
      return text.slice(0, at) + inserted.repeat(times) + text.slice(at + removed);
    }, sample)
  );
}

/** The value, with any of its parts now and then replaced by any other JSON. */
export function damaged(value) {
  const parts = Array.isArray(value)
    ? fc.tuple(...value.map(damaged))
    : typeof value === "object"
    ? fc.record(Object.fromEntries(Object.entries(value).map(([key, part]) => [key, damaged(part)])))
    : fc.constant(value);
  const odd = fc.constantFrom(null, [], {}, [null], { toString: 1 }, "\x1b[2J", "\0", -1, 1e300);
  return fc.oneof({ arbitrary: parts, weight: 14 }, odd, fc.jsonValue({ maxDepth: 2 }));
}
