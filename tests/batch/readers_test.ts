import * as fc from "fast-check";
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { UsageError } from "../../lib/base/errors.ts";
import { entriesIn } from "../../lib/batch/task_file.ts";
import { resultPieces } from "../../lib/batch/result.ts";
import { ResultsFile } from "../../lib/batch/results_file.ts";
import { jsonLines } from "./support.ts";

const tasksIn = async (text, path = "-") => (await entriesIn(text, path)).map(({ read }) => read());
const piece = fc.constantFrom("a", " ", "\n", "\r", "\t", '"', "\\", "#", ": ", "{", "007", "語", "😀", "\u2028", "\0");
const text = fc.string({ unit: piece });

Deno.test("tasks come back as written, whatever the format and the line ends", async () => {
  const task = fc.record({ id: text.map((id) => `<${id}>`), task: text });
  const layout = fc.tuple(fc.constantFrom("\n", "\r\n", "\n\n", "  \n# a comment\n"), fc.boolean());
  await fc.assert(
    fc.asyncProperty(fc.array(task, { minLength: 1 }), layout, async (tasks, [end, isYaml]) => {
      const yamlOf = ({ id, task }) => `- ID: ${JSON.stringify(id)}${end}  task: ${JSON.stringify(task)}`;
      const file = end + tasks.map((task) => isYaml ? yamlOf(task) : JSON.stringify(task)).join(end);
      assert.deepEqual(await tasksIn(file), tasks.map((task) => ({ ...task })));
    }),
    { seed: 6, numRuns: 300 },
  );
});

Deno.test("any text, and any value of any key, gives tasks or a usage error", async () => {
  const keys = "id task agent option output_schema read_only skills timeout sandbox __proto__ constructor".split(" ");
  const word = fc.constantFrom(
    ...keys,
    "- ",
    ": ",
    "\n",
    "  ",
    "{",
    "}",
    "[",
    '"',
    "&a ",
    "*a",
    "<<",
    "1.0",
    " #x",
    "|",
  );
  const line = fc.dictionary(fc.constantFrom(...keys), fc.jsonValue({ maxDepth: 2 }), { maxKeys: 2 });
  const file = fc.oneof(fc.string({ unit: word }), line.map((fields) => jsonLines([{ id: 1, task: "t", ...fields }])));
  await fc.assert(
    fc.asyncProperty(file, async (file) => {
      const tasks = await tasksIn(file).catch((error) => (assert.ok(error instanceof UsageError, error), []));
      for (const { id, task } of tasks) assert.ok(id.length > 0 && typeof task === "string");
    }),
    { seed: 6, numRuns: 2000 },
  );
});

Deno.test("what YAML or another encoding would silently change is refused", async () => {
  await assert.rejects(tasksIn("- id: 007\n  task: Go"), /id "007" as 7: put it in quotes/);
  await assert.rejects(tasksIn("- {id: a, task: Go, model: 5.0}"), /model "5.0" as 5/);
  await assert.rejects(tasksIn("- id: a\n  task: Fix bug #12 now"), /task "Fix bug #12 now" as "Fix bug"/);
  await assert.rejects(tasksIn('\n{"id": "a", "task": "caf\ufffd"}'), /line 2 has a garbled character/);
  const tasks = await tasksIn(`${"#".repeat(100)}\n- id: 7\n  task: Go # soon\n- id: "007"\n  task: |\n    Fix #12\n`);
  assert.deepEqual(tasks.map(({ id, task }) => [id, task]), [["7", "Go"], ["007", "Fix #12\n"]]);
});

const resultOf = (output, index) => (
  { version: 1, id: `${index}`, agent: "a", task_id: "t", status: "done", output, usage: {}, task_hash: "h" }
);

Deno.test("a long result is written as JSON.stringify would write it", () => {
  for (const output of ["😀".repeat(70_000), `"${"😀".repeat(70_000)}`, `${"\n".repeat(65_535)}\ud83d.`]) {
    assert.ok([...resultPieces(resultOf(output, 0))].join("") === jsonLines([resultOf(output, 0)]));
  }
});

Deno.test("a results file that is cut at any byte keeps its whole results, and takes more", async () => {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "mm-")));
  const path = join(folder, "results.jsonl");
  const output = fc.oneof({ arbitrary: text, weight: 9 }, { arbitrary: fc.constant("語".repeat(100_000)), weight: 1 });
  const cut = fc.asyncProperty(
    fc.array(output, { maxLength: 5 }),
    fc.nat(),
    fc.nat(5),
    async (outputs, at, dropped) => {
      const results = outputs.map(resultOf);
      const bytes = Buffer.from(jsonLines(results));
      const length = at % (bytes.length + 1);
      writeFileSync(path, bytes.subarray(0, length));
      const whole = results.filter((_, index) =>
        Buffer.byteLength(jsonLines(results.slice(0, index + 1))) <= length + 1
      );
      const seen = [];
      const file = await ResultsFile.open(path, { sift: (result) => seen.push(result) !== dropped });
      file.append(resultOf("next", 9));
      file.close();
      assert.deepEqual(seen, whole);
      const kept = whole.filter((_, index) => index + 1 !== dropped);
      assert.ok(readFileSync(path, "utf8") === jsonLines([...kept, resultOf("next", 9)]));
    },
  );
  try {
    await fc.assert(cut, { seed: 6, numRuns: 150 });
  } finally {
    rmSync(folder, { recursive: true });
  }
});

Deno.test("a .jsonl file with a stray first line is not taken for YAML", async () => {
  await assert.rejects(tasksIn('// Tasks\n{"id": "a", "task": "t"}', "tasks.jsonl"), /one JSON object on each line/);
  assert.equal((await tasksIn('[{"id": "a", "task": "t"}]', "tasks.jsonl")).length, 1);
});
