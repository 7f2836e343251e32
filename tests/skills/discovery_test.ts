import * as fc from "fast-check";
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { parseYaml } from "../../lib/base/yaml.ts";
import { parseFrontMatter } from "../../lib/skills/front_matter.ts";
import { cliTest } from "../support/cli.ts";
import { BINARY_ONLY, installed, skills, skillText, writeFiles } from "./fixtures.ts";

cliTest("skills list reads files as people save them", async (world) => {
  const description = "Use when: 請求書を作る";
  const clean = (id) => `---\nname: ${id}\ndescription: "${description}"\nauth_profiles: ["bill"]\n---\nBody\n`;
  const described = (value) => (id) => clean(id).replace(`"${description}"`, value);
  const variants = {
    clean,
    bom: (id) => `\ufeff${clean(id)}`,
    utf16le: (id) => Buffer.from(`\ufeff${clean(id)}`, "utf16le"),
    utf16be: (id) => Buffer.from(`\ufeff${clean(id)}`, "utf16le").swap16(),
    crlf: (id) => clean(id).replaceAll("\n", "\r\n"),
    cr: (id) => clean(id).replaceAll("\n", "\r"),
    padded: (id) => `\n\n${clean(id).replaceAll("\n", "  \n\n")}`,
    capitals: (id) => clean(id).replace("name", "Name").replace("description", "Description"),
    folded: described(">\n  Use when:\n  請求書を作る"),
    literal: described(`|-\n  ${description}`),
    colon: described(description),
    wrapped: described("Use when:\n  請求書を作る"),
    nbsp: (id) => clean(id).replaceAll(" ", "\xa0"),
    nameless: (id) => clean(id).replace(/name.*\n/, ""),
    nested: (id) => clean(id).replace('auth_profiles: ["bill"]', "metadata:\n  auth_profiles: bill"),
    "colon-and-list": (id) => described(description)(id).replace(' ["bill"]', "\n  - bill # the key"),
    "colon-and-comment": (id) => described(description)(id).replace('["bill"]', '["bill"] # the key'),
    long: (id) => clean(id).replace("---\n", `---\n${"# a comment\n".repeat(1000)}`),
    請求書: clean,
  };
  for (const [id, make] of Object.entries(variants)) world.write(installed(world, `${id}/SKILL.md`), make(id));
  world.write(installed(world, "lower/skill.md"), clean("lower"));
  const { json } = await skills(world, ["list", "--json"]);
  assert.deepEqual(json.warnings, []);
  assert.deepEqual(
    json.skills,
    [...Object.keys(variants), "lower"].sort().map((id) => {
      const file_path = installed(world, `${id}/${id === "lower" ? "skill.md" : "SKILL.md"}`);
      return { id, name: id, description, file_path, auth_profiles: ["bill"] };
    }),
  );
});

cliTest("skills list explains each skipped or duplicate skill, and hides no other", async (world) => {
  writeFiles(world, installed(world), {
    "good/SKILL.md": skillText("good"),
    "group/deep/SKILL.md": skillText("deep"),
    "group/twin/SKILL.md": skillText("good"),
    "broken/SKILL.md": "---\nname: x\nname: y\n---\n",
    "open/SKILL.md": "---\nname: open\n",
    "bare/SKILL.md": "# No front matter",
    "latin/SKILL.md": Buffer.from("---\ndescription: café\n---\nBody", "latin1"),
    "node_modules/x/SKILL.md": skillText("ignored"),
  });
  writeFiles(world, world.outside, { "linked/SKILL.md": skillText("linked"), "secret.txt": "key" });
  writeFiles(world, "extra", { "good/SKILL.md": skillText("good"), "more/SKILL.md": skillText("more") });
  writeFiles(world, world.home, { "SKILL.md": skillText("home"), ".ssh/SKILL.md": skillText("keys") });
  mkdirSync(installed(world, "smuggled"));
  const links = {
    linked: join(world.outside, "linked"),
    home: world.home,
    keys: join(world.home, ".ssh"),
    dangling: "/nowhere",
    "group/loop": "..",
    "smuggled/SKILL.md": join(world.outside, "secret.txt"),
  };
  for (const [path, target] of Object.entries(links)) symlinkSync(target, installed(world, path));

  const { json } = await skills(world, ["list", "--json", "--skills-dir", "extra"]);
  assert.deepEqual(json.skills.map(({ id }) => id), [
    "bare",
    "good",
    "group/deep",
    "group/twin",
    "latin",
    "linked",
    "more",
  ]);
  const expected = {
    "broken/SKILL.md": /line 3/,
    "open/SKILL.md": /no closing ---/,
    "bare/SKILL.md": /No description/,
    "latin/SKILL.md": /save it as UTF-8/,
    "group/twin/SKILL.md": /Duplicate name "good"/,
    home: /private path/,
    keys: /private path/,
    dangling: /leads nowhere/,
    "group/loop": /duplicate link/,
    "smuggled/SKILL.md": /not a skill file/,
    "../../../project/extra/good/SKILL.md": /duplicate id "good"/,
  };
  assert.equal(json.warnings.length, Object.keys(expected).length);
  for (const [path, reason] of Object.entries(expected)) {
    assert.match(json.warnings.find((warning) => warning.path === installed(world, path)).message, reason);
  }
  assert.match((await skills(world, ["list", "--skills-dir", "typo"], 2)).stderr, /typo.*no such folder/);
  assert.match((await skills(world, ["lint", "latin"], 1)).stdout, /:2: error: .*UTF-8/);
}, BINARY_ONLY);

cliTest("skills list fits the terminal, and show spells out what cannot be seen", async (world) => {
  world.config({ skills: { dir_name: "packs", load: ["wide"] } });
  writeFiles(world, join(world.home, ".morph/packs"), {
    "wide/SKILL.md": `---\ndescription: "${"long ".repeat(60)}\\e[2J"\n---\nA\u200bB\x1b[31m`,
    "other/SKILL.md": skillText("other"),
  });
  const { stdout } = await world.startInTerminal(["skills", "list"], { columns: 50, env: { NO_COLOR: "1" } }).done;
  assert.match(stdout, /other +no +About other\r\nwide +yes +long long.*…/);
  assert.ok(stdout.split("\r\n").every((line) => line.length <= 50), stdout);
  assert.ok((await skills(world, ["show", "WIDE"])).stdout.endsWith("A\\u{200b}B\\u{1b}[31m\n"));
  assert.match((await skills(world, ["show", "wdie"], 2)).stderr, /did you mean "wide"/);
}, BINARY_ONLY);

cliTest("skills new passes lint, and lint gives line numbers", async (world) => {
  await skills(world, ["new", "notes", "--description", 'Use when: "asked" #1']);
  await skills(world, ["new", "2024"]);
  await skills(world, ["install"]);
  assert.deepEqual((await skills(world, ["lint", "--json"])).json, { checked: 5, problems: [] });
  await skills(world, ["lint", "notes"]);
  await skills(world, ["new", "notes"], 1);
  await skills(world, ["new", "../Up"], 2);

  const lines = [
    "---",
    "name: Bad--Name",
    "description: Use when: x",
    "licence: MIT",
    `compatibility: ${"x".repeat(501)}`,
  ];
  world.write("bad/SKILL.md", [...lines, "---", "See [this](gone.md), not `[that](example.md)`."].join("\r\n"));
  const { stdout } = await skills(world, ["lint", "bad"], 1);
  const expected = [
    /:2: error: name/,
    /:3: error: Invalid YAML/,
    /:4: warning: .*"license"/,
    /:5: error: .*501/,
    /:7: .*gone.md/,
  ];
  assert.equal(stdout.trim().split("\n").length, expected.length, stdout);
  for (const line of expected) assert.match(stdout, line);
}, BINARY_ONLY);

cliTest("lint finds lost characters in every text file of a skill", async (world) => {
  writeFiles(world, installed(world, "menu"), {
    "SKILL.md": skillText("menu"),
    "inner/SKILL.md": skillText("inner"),
    "inner/notes.txt": "\ufffd",
    "references/lost.md": "One\r\ncaf\ufffd\r\n",
    "references/wide.md": Buffer.from("\ufeffcafé", "utf16le"),
    "run.py": Buffer.from("# café", "latin1"),
    "prices.csv": Buffer.from("a\nb\ncafé", "latin1"),
    "caf\ufffd.md": "Fine",
    "logo.png": Buffer.from("\x89PNG\xff", "latin1"),
    "data.bin": Buffer.from("\0\xff", "latin1"),
  });
  for (const words of [[], ["menu"], [installed(world, "menu")]]) {
    const { problems } = (await skills(world, ["lint", ...words, "--json"], 1)).json;
    assert.deepEqual(problems.map((p) => `${p.path.split("/menu/")[1]}:${p.line} ${p.severity}`).sort(), [
      "caf\ufffd.md:1 error",
      "inner/notes.txt:1 error",
      "prices.csv:3 warning",
      "references/lost.md:2 error",
      "run.py:1 error",
    ]);
  }
  await skills(world, ["lint", installed(world, "menu/SKILL.md")]);
}, BINARY_ONLY);

cliTest("an empty word or a file is not taken for a folder", async (world) => {
  world.write("file", "");
  for (const command of [["list", "--skills-dir"], ["install", "--dest"], ["new", "x", "--dest"]]) {
    for (const word of ["", "file"]) {
      assert.match((await skills(world, [...command, word], 2)).stderr, /expected a folder/);
    }
  }
  assert.deepEqual(readdirSync(world.project), ["file"]);
}, BINARY_ONLY);

Deno.test("parseFrontMatter agrees with the YAML parser on all that it accepts", () => {
  const piece = fc.constantFrom(..."a b true Null ~ 1 : # - , ' \" [ { & * | é 語 \t \xa0 \u3000".split(" "), " ", " ");
  const line = fc.tuple(fc.constantFrom("name", "description", "x-y", "null"), fc.array(piece, { maxLength: 5 }))
    .map(([key, pieces]) => `${key}: ${pieces.join("")}\n`);
  fc.assert(
    fc.property(fc.array(line, { minLength: 1, maxLength: 2 }), (lines) => {
      let expected;
      try {
        expected = parseYaml(lines.join(""));
      } catch {
        return;
      }
      assert.deepEqual(parseFrontMatter(`---\n${lines.join("")}---\n`).fields, { ...expected });
    }),
    { seed: 1, numRuns: 5000 },
  );
});
