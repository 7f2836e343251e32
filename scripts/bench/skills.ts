// The skills commands beside the `skills` installer, on generated skills.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { BINARY } from "../../tests/support/tools.ts";
import type { Command, Stage, Target, Workload } from "./harness/workload.ts";

const SKILLS = ".agents/skills";
/** For each skill, in KiB: 18 of them come to 12 MB, half of it text. */
const SIZES = { reference: 20, schema: 220, script: 8, font: 165 };

const PROSE = "Open the [form](https://example.com/forms) — then check each field’s value before you export it.\n" +
  "```sh\ncurl -s https://api.example.com/v1/items | jq .name\n```\n" +
  "Keep the layout of the original document, and tell the user about any page that could not be read.\n".repeat(20);
const SCHEMA = '    <xsd:element name="paragraph" type="CT_Paragraph" minOccurs="0" maxOccurs="unbounded"/>\n';
const SCRIPT = 'def load(path):\n    with open(path, "rb") as file:\n        return file.read().decode("utf-8")\n\n';

const fill = (text: string, kib: number): string => text.repeat(Math.ceil(kib * 1024 / text.length));
const label = (count: number): string => count.toLocaleString("en-US");

function writeSkills(stage: Stage, folder: string, count: number, withFiles = false): void {
  for (let index = 0; index < count; index++) {
    const write = (path: string, content: string | Uint8Array) =>
      stage.write(`${folder}/skill-${index}/${path}`, content);
    const description = `Fill in, merge and check documents of kind ${index}. Use when the user mentions such a file.`;
    write("SKILL.md", `---\nname: skill-${index}\ndescription: ${description}\nlicense: MIT\n---\n\n${fill(PROSE, 4)}`);
    if (!withFiles) continue;
    write("assets/schema.xsd", fill(SCHEMA, SIZES.schema));
    for (let part = 0; part < 4; part++) {
      write(`references/part-${part}.md`, fill(PROSE, SIZES.reference));
      write(`scripts/step_${part}.py`, fill(SCRIPT, SIZES.script));
    }
    for (const style of ["regular", "bold"]) {
      const font = createHash("shake256", { outputLength: SIZES.font * 1024 }).update(style + index).digest();
      write(`assets/${style}.woff2`, font.fill("wOF2", 0, 4));
    }
  }
}

const reports = (count: number): Command["check"] => (stdout) => assert.equal(JSON.parse(stdout).skills.length, count);

/** With a config file to check, there is no peer: it has none. */
function list(count: number, target?: Target): Workload {
  return {
    name: `List ${label(count)} skills${target ? "" : ", with a config"}`,
    target,
    setUp(stage) {
      writeSkills(stage, SKILLS, count);
      if (!target) stage.config({ skills: { enabled: true }, acp: { agents: [{ name: "claude" }] } });
      return {
        ours: { args: ["skills", "list", "--skills-dir", SKILLS, "--json"], check: reports(count) },
        peer: target && {
          command: "skills",
          args: ["list", "--json"],
          check: (out) => assert.equal(JSON.parse(out).length, count),
        },
      };
    },
  };
}

function install(count: number, size: string, target?: Target): Workload {
  return {
    name: `Install ${count} skills, ${size}, local`,
    target,
    setUp(stage) {
      const source = join(stage.root, "source");
      writeSkills(stage, `${source}/skills`, count, true);
      const reset = (): void => rmSync(join(stage.project, ".agents"), { recursive: true, force: true });
      const check = (): void => {
        const paths = readdirSync(join(stage.project, SKILLS), { recursive: true, encoding: "utf8" });
        assert.equal(paths.filter((path) => path.endsWith(".woff2")).length, 2 * count);
      };
      return {
        ours: { args: ["skills", "install", source, "--dest", SKILLS, "--yes"], reset, check },
        peer: { command: "skills", args: ["add", source, "--agent", "codex", "--copy", "--yes"], reset, check },
      };
    },
  };
}

/** A command on installed skills. `reinstall` puts back any that it removed. */
function onInstalled(
  verb: string,
  count: number,
  command: (stage: Stage, reinstall: () => void) => Command,
): Workload {
  return {
    name: `${verb} ${label(count)} installed skills`,
    setUp(stage) {
      writeSkills(stage, "source", count, true);
      const args = ["skills", "install", "source", "--yes"];
      const reinstall = (): void =>
        void execFileSync(BINARY, args, { cwd: stage.project, env: { HOME: stage.home }, stdio: "ignore" });
      reinstall();
      return { ours: command(stage, reinstall) };
    },
  };
}

function maintenance(count: number): Workload[] {
  const skills = (...args: string[]): string[] => ["skills", ...args, "--json"];
  let edition = 0;
  return [
    onInstalled("Verify", count, () => ({ args: skills("verify"), check: reports(count) })),
    onInstalled("Lint", count, () => ({
      args: skills("lint"),
      check: (stdout) => assert.equal(JSON.parse(stdout).checked, count),
    })),
    onInstalled("Show one of", count, () => ({
      args: skills("show", "skill-1"),
      check: (stdout) => assert.match(JSON.parse(stdout).content, /name: skill-1\n/),
    })),
    onInstalled("Start a skill beside", count, (stage) => ({
      args: skills("new", "fresh"),
      reset: () => rmSync(join(stage.home, ".morph/skills/fresh"), { recursive: true, force: true }),
      check: (stdout) => assert.equal(JSON.parse(stdout).name, "fresh"),
    })),
    onInstalled("Sync", count, (stage) => ({
      args: skills("sync"),
      reset() {
        for (let index = 0; index < count; index++) {
          rmSync(join(stage.home, `.morph/skills/skill-${index}`), { recursive: true });
        }
      },
      check: reports(count),
    })),
    onInstalled("Update one of", count, (stage) => ({
      args: skills("update", "--yes"),
      reset: () => void stage.write("source/skill-1/notes.md", `Edition ${edition++}\n`),
      check: reports(1),
    })),
    onInstalled("Remove one of", count, (_, reinstall) => ({
      args: skills("remove", "skill-1"),
      reset: reinstall,
      check: reports(1),
    })),
  ];
}

export default [
  list(20, { binary: 6 }),
  list(20),
  list(1000, { binary: 10 }),
  list(10_000, { binary: 10 }),
  install(18, "12 MB", { binary: 3 }),
  install(180, "120 MB"),
  ...maintenance(18),
  ...maintenance(180),
];
