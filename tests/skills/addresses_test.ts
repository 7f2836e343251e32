import * as fc from "fast-check";
import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { parseSource } from "../../lib/skills/sources/source.ts";
import { checkRemote } from "../../lib/skills/sources/transport.ts";
import { cliTest, SYSTEM_PATH } from "../support/cli.ts";
import { BINARY_ONLY, installed, lockOf, namesOf, repository, skills, skillText } from "./fixtures.ts";

const TWO = { "skills/alpha/SKILL.md": skillText("alpha"), "skills/beta/SKILL.md": skillText("beta") };

/** Puts an `ssh` on PATH that notes its arguments, and runs the remote command in the folder of the repositories. */
function fakeSsh(world, script = `for last; do :; done; cd ${world.outside} && exec sh -c "$last"`) {
  const text = `#!/bin/sh\necho "$SSH_AUTH_SOCK $*" >> ${world.root}/ssh.log\n${script}\n`;
  world.write(join(world.home, "bin/ssh"), text, { mode: 0o755 });
  Object.assign(world.env, { PATH: `${world.home}/bin:${SYSTEM_PATH}`, SSH_AUTH_SOCK: "my-agent" });
  return () => world.read(join(world.root, "ssh.log"));
}

cliTest("an SSH address works through install, sync and update, with the user's own ssh", async (world) => {
  const { folder, git, commit } = repository(world);
  const log = fakeSsh(world);
  const first = commit(TWO);
  git("branch", "v1");
  await skills(world, ["install", "git@forge.invalid:tools.git#v1", "-y"]);
  const source = { type: "git", location: "git@forge.invalid:tools.git", path: "skills/beta", ref: "v1" };
  assert.deepEqual(lockOf(world).skills.beta.source, source);
  assert.match(log(), /^my-agent .*git@forge.invalid git-upload-pack 'tools.git'$/m);

  const second = commit({ "skills/beta/new.md": "new" });
  git("branch", "-f", "v1");
  rmSync(installed(world, "beta"), { recursive: true });
  await skills(world, ["sync"]);
  assert.deepEqual([lockOf(world).skills.beta.commit, world.exists(installed(world, "beta/new.md"))], [first, false]);
  await skills(world, ["update", "-y"]);
  assert.deepEqual([lockOf(world).skills.beta.commit, world.read(installed(world, "beta/new.md"))], [second, "new"]);

  for (const address of [`ssh://git@forge.invalid:2222${folder}@beta`, "work:tools.git@beta#v1"]) {
    assert.deepEqual(namesOf(await skills(world, ["install", address, "-y", "--clean", "--json"])), ["beta"]);
  }
  assert.match(log(), /-p 2222 git@forge.invalid/);
});

cliTest("ssh's own complaint is shown, and a lock file cannot hand it an option", async (world) => {
  const log = fakeSsh(world, "echo 'Host key verification failed.' >&2; exit 255");
  const { stderr } = await skills(world, ["install", "git@forge.invalid:tools.git@beta", "-y"], 1);
  assert.match(stderr, /Host key verification failed.*connect once by hand/);
  const before = log();
  for (const location of ["-oUser=x:tools.git", "ssh://-oUser=x/tools.git", "git@forge.invalid:-x", "ext::true"]) {
    const beta = { source: { type: "git", location }, files: { "SKILL.md": "0".repeat(64) }, executable: [] };
    world.write(installed(world, "skills.lock.json"), JSON.stringify({ version: 1, skills: { beta } }));
    assert.match((await skills(world, ["sync"], 1)).stderr, /use an https/);
  }
  assert.equal(log(), before);
}, BINARY_ONLY);

cliTest("the repository decides whether a word is a ref, a skill or an anchor", async (world) => {
  const { git, commit } = repository(world);
  git("config", "--global", "--add", `url.file://${world.outside}/.insteadOf`, "https://gitlab.com/acme/team/");
  commit({ ...TWO, "skills/defaced/SKILL.md": skillText("defaced") });
  for (const name of ["v1", "alpha", "stable", "release/2"]) git("branch", name);
  const all = "alpha,beta,defaced";
  const cases = [
    ["acme/tools@beta", "beta", undefined],
    ["acme/tools@Beta", "beta", undefined],
    ["acme/tools@defaced", "defaced", undefined],
    ["acme/tools@alpha", all, "alpha"],
    ["acme/tools@alpha#v1", "alpha", "v1"],
    ["acme/tools#v1", all, "v1"],
    ["https://github.com/acme/tools#stable", all, "stable"],
    ["https://github.com/acme/tools?tab=readme-ov-file#install", all, undefined],
    ["https://github.com/acme/tools/blob/v1/skills/beta/SKILL.md?plain=1#L3", "beta", "v1"],
    ["https://github.com/acme/tools/releases/tag/v1", all, "v1"],
    ["https://gitlab.com/acme/team/tools#getting-started", all, undefined],
    ["https://gitlab.com/acme/team/tools/-/tree/release/2/skills/beta?ref_type=heads", "beta", "release/2"],
    ["gitlab.com/acme/team/tools/-/blob/main/skills/beta/README.md#usage", "beta", "main"],
  ];
  for (const [address, names, ref] of cases) {
    const result = await skills(world, ["install", address, "--dry-run", "--json"]);
    assert.deepEqual([namesOf(result).join(), result.json.skills[0].source.ref], [names, ref], address);
    assert.equal(result.stderr.includes("anchor"), /#(install|getting)/.test(address), address);
  }
  const missing = ["acme/tools#beta", "github.com/acme/tools#v9", "github.com/acme/tools.git#x", "acme/tools@gamma"];
  for (const address of missing) {
    assert.match((await skills(world, ["install", address, "-y"], 1)).stderr, /couldn't find remote ref/);
  }
  await skills(world, ["install", "acme/tools@beta", "-y"]);
  commit({ "skills/beta/new.md": "new" });
  assert.equal((await skills(world, ["update", "-y"])).stdout.split(" (")[0], "Updated beta");
}, BINARY_ONLY);

Deno.test("parseSource finds the repository in a page's URL", () => {
  const cases = {
    "https://git.example.com/a/b/c/-/tree/main/x": ["https://git.example.com/a/b/c.git", "main/x"],
    "https://www.gitlab.com/a/b/-/tags/pdf@1.0": ["https://gitlab.com/a/b.git", "pdf@1.0"],
    "www.GitHub.com/a/b/tree/main/my%20skill/": ["https://github.com/a/b.git", "main/my skill"],
    "https://github.com/a/b/commit/0123abc": ["https://github.com/a/b.git", "0123abc"],
    "https://codeberg.org/a/b/src/branch/main/x": ["https://codeberg.org/a/b", "main/x"],
    "https://bitbucket.org/a/b/src/main/x/": ["https://bitbucket.org/a/b", "main/x"],
  };
  for (const [text, expected] of Object.entries(cases)) {
    const { location, refAndPath } = parseSource(text);
    assert.deepEqual([location, refAndPath], expected);
  }
  for (const file of ["gitlab.com/a/b/-/raw/main/SKILL.md", "github.com/a/b/releases/download/v1/SKILL.md"]) {
    assert.equal(parseSource(`https://${file}`).type, "url");
  }
  assert.throws(() => parseSource("ssh://me:token@example.com/r.git"), ({ message }) => !message.includes("token"));
});

Deno.test("no accepted address of a repository holds an option, a password or a helper program", () => {
  const piece = fc.constantFrom("ssh://", "git@", "host", "-o", ":", "::", "/", "x.git", "@", " ", "\n", "ext");
  let accepted = 0;
  fc.assert(
    fc.property(fc.array(piece, { minLength: 3, maxLength: 6 }), (pieces) => {
      const location = pieces.join("");
      try {
        checkRemote(location);
      } catch (error) {
        return void assert.equal(error.code, "denied");
      }
      accepted++;
      assert.doesNotMatch(location, /\s|^\w+::|^(ssh:\/\/)?([\w.-]+@)?-|^ssh:\/\/[^/]*:[^/]*@|^[^:/]*:-/);
    }),
    { seed: 1, numRuns: 20_000 },
  );
  assert.ok(accepted > 20, String(accepted));
});
