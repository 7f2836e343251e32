import assert from "node:assert/strict";
import { posix } from "node:path";
import { unescape } from "node:querystring";
import { UsageError } from "../../lib/base/errors.ts";
import { parseYaml, YamlError } from "../../lib/base/yaml.ts";
import { matchesPrefix } from "../../lib/broker/prefixes.ts";
import { entriesIn } from "../../lib/batch/task_file.ts";
import { metadataOf, parseFrontMatter } from "../../lib/skills/front_matter.ts";
import { fuzz, mutated } from "./support.ts";

const YAML_PIECES = [
  ...`:#-[]{}"'|>&*!%@,?\\ \t\n\r\0\xa0\ufeff語`,
  ": ",
  "\n  ",
  "---\n",
  "&a ",
  "*a",
  "<<",
  "!!binary ",
]
  .concat("null", "1e3", "2001-01-01", "__proto__", "toString: 1", "\n- ");

/** The result, or nothing if `read` refused its input with the error that users get as a clear message. */
async function unlessRefused(kind, read) {
  try {
    return await read();
  } catch (error) {
    if (!(error instanceof kind)) throw error;
  }
}

Deno.test("front matter is read as YAML reads it, or refused", () => {
  const samples = [
    "---\nname: notes\ndescription: Takes notes\n---\nBody",
    "---\nname: a\ndescription: >\n  Use when: x\nmetadata:\n  auth_profiles: [b, c]\n---\n",
  ];
  return fuzz(mutated(samples, YAML_PIECES), async (text) => {
    const found = await unlessRefused(YamlError, () => parseFrontMatter(text));
    if (!found) return;
    const { name, description, auth_profiles } = metadataOf(found.fields, "folder");
    assert.ok(name && [name, description, ...auth_profiles].every((value) => typeof value === "string"));
    if (found.strictError) return;
    const fields = Object.entries(parseYaml(found.yaml) ?? {}).map(([key, value]) => [key.toLowerCase(), value]);
    assert.deepEqual(found.fields, Object.fromEntries(fields));
  });
});

Deno.test("a task file gives whole tasks, or is refused", () => {
  const samples = [
    '{"id":"a","agent":"x","task":"Go","timeout":"1m","read_root":["."],"option":{"a":1}}\n{"id":2,"task":"Go"}',
    "- id: a\n  task: Go\n  output_schema: {type: object}\n  read_only: true\n- {id: b, task: Go, skill: [c]}",
  ];
  return fuzz(mutated(samples, YAML_PIECES), async (text) => {
    for (const { read } of await unlessRefused(UsageError, () => entriesIn(text, "tasks")) ?? []) {
      const line = await unlessRefused(UsageError, read);
      if (line) assert.ok(line.id.trim() && typeof line.task === "string");
    }
  });
});

Deno.test("an accepted URL stays under its prefix, however often it is decoded", () => {
  const pieces = [
    ..."./\\;?#@:% \t．／",
    "..",
    "%2e",
    "%2E",
    "%2f",
    "%5c",
    "%25",
    "%252e",
    "%3b",
    "%00",
    "%c0%ae",
    "2e",
  ];
  return fuzz(mutated(["https://api.test/tasks/a/b?c", "https://api.test/tasks/../a"], pieces), (text) => {
    const url = URL.parse(text);
    if (!url || !matchesPrefix(url, "https://api.test/tasks")) return;
    assert.equal(url.origin, "https://api.test");
    for (let round = 0, path = url.pathname; round < 6; round++, path = unescape(path).normalize("NFKC")) {
      const read = path.replaceAll("\\", "/").replaceAll(/;[^/]*/g, "");
      assert.match(posix.normalize(read), /^\/tasks(\/|$)/);
    }
  });
});
