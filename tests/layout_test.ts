import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { REPO } from "./support/tools.ts";

const read = (path) => readFileSync(join(REPO, path), "utf8");
const FILES = readdirSync(join(REPO, "lib"), { recursive: true }).filter((name) => name.endsWith(".ts"))
  .map((name) => `lib/${name}`);
/** Of types and on demand too. */
const IMPORTS = new Map(FILES.map((file) => [
  file,
  [...read(file).matchAll(/(?:from |import\(?) ?"(\.[^"]+\.ts)"/g)].map(([, path]) => join(dirname(file), path)),
]));

Deno.test("imports point down the table of folders in docs/architecture.md", () => {
  const rows = read("docs/architecture.md").match(/^\| `lib\/[^|]*/gm).map((cell) => cell.match(/lib\/[\w./]+/g));
  const rowOf = (file) => rows.findIndex((folders) => folders.some((folder) => file.startsWith(folder)));
  assert.deepEqual(FILES.filter((file) => rowOf(file) < 0), []);
  const upward = [...IMPORTS].flatMap(([file, imports]) =>
    imports.filter((other) => rowOf(other) < rowOf(file)).map((other) => `${file} imports ${other}`)
  );
  assert.deepEqual(upward, []);
});

Deno.test("no two files import each other, even through others", () => {
  const clear = new Set();
  const visit = (file, way) => {
    assert.ok(!way.includes(file), [...way.slice(way.indexOf(file)), file].join(" imports "));
    if (!clear.has(file)) { for (const other of IMPORTS.get(file)) visit(other, [...way, file]); }
    clear.add(file);
  };
  for (const file of FILES) visit(file, []);
});
