import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { cliTest, REPO } from "../support/cli.ts";
import { BINARY_ONLY, filesUnder, repository, serve, skills, skillText, writeFiles } from "./fixtures.ts";

const DEST = ["--dest", ".agents/skills"];
const LOCK = ".agents/skills/skills.lock.json";
const FILES = {
  local: { "SKILL.md": skillText("local"), "手順.md": "One\r\nTwo\r\n" },
  pdf: { "SKILL.md": skillText("pdf"), "scripts/fill.sh": "#!/bin/sh\n" },
  web: { "SKILL.md": skillText("web") },
};

/** The sources that the stored lock names. With fixed dates, the commit has the same id each time. */
async function sources(world) {
  writeFiles(world, "src/local", FILES.local);
  Object.assign(world.env, { GIT_AUTHOR_DATE: "1700000000 +0000", GIT_COMMITTER_DATE: "1700000000 +0000" });
  const { folder, git, commit } = repository(world);
  world.write(join(folder, "skills/pdf/scripts/fill.sh"), FILES.pdf["scripts/fill.sh"], { mode: 0o755 });
  commit({ "skills/pdf/SKILL.md": FILES.pdf["SKILL.md"] });
  git("tag", "v1");
  commit({ "skills/pdf/later.md": "later" });
  return (await serve(world, { "/web/SKILL.md": FILES.web["SKILL.md"] })).url;
}

cliTest("verify and sync read the whole of a lock file that 0.1.0 wrote", async (world) => {
  const stored = readFileSync(join(REPO, "tests/stored/skills.lock.json"), "utf8");
  const lock = stored.replace(/http:\/\/127\.0\.0\.1:\d+/, await sources(world));
  world.write(LOCK, lock);
  const { json } = await skills(world, ["verify", "--json", ...DEST], 1);
  assert.deepEqual(Object.fromEntries(json.skills.map(({ name, drift }) => [name, drift.map(({ file }) => file)])), {
    local: ["SKILL.md", "手順.md"],
    pdf: ["SKILL.md", "scripts/fill.sh"],
    web: ["SKILL.md"],
    "write-skill": ["SKILL.md"],
  });
  // A built-in skill can be restored only by a release that has the same text.
  for (const command of ["sync", "verify"]) await skills(world, [command, ...Object.keys(FILES), ...DEST]);
  for (const name in FILES) assert.deepEqual(filesUnder(join(world.project, ".agents/skills", name)), FILES[name]);
  assert.equal(world.read(LOCK), lock);
}, BINARY_ONLY);
