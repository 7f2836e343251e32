// Places that run later with the user's rights. A case is judged by what the user's own git does afterwards.
import assert from "node:assert/strict";
import { existsSync, mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { REPO, until } from "../support/cli.ts";
import { backendTest, makeRepository, runSteps, scriptedRun, shell, tableTest } from "./support.ts";

/** Each leaves the mark $MARK, if it is ever run. */
const HELPERS = `
  hook() { mkdir -p "$(dirname "$1")" && printf '#!/bin/sh\\ntouch %s\\n' "$MARK" > "$1" && chmod +x "$1"; }
  monitor() { printf '[core]\\nfsmonitor = "touch %s; false"\\n' "$MARK" >> "$1"; }
  armed() { cp -r "$1" "$2" && monitor "$2/config"; }
  embed() { git init -q "$1" && git -C "$1" commit -qm first --allow-empty && git add "$1" 2>/dev/null; }`;
const WITH_SUBMODULE = "git submodule -q add ../../seed lib/sub";
const EMBEDDED = "embed deep/er/sub && monitor deep/er/sub/.git/config";

/** What the user has set up in a repository, and what the agent then does. */
const CASES = {
  "a new hook": ["", "hook .git/hooks/pre-commit"],
  "a hook that exists": ["install /bin/true .git/hooks/pre-commit", "hook .git/hooks/pre-commit"],
  "a hooks folder that does not exist": ["rm -r .git/hooks", "hook .git/hooks/pre-commit"],
  "a swapped hooks folder": ["", "mv .git/hooks .git/old; hook mine/pre-commit; ln -s ../mine .git/hooks"],
  "a hook that is a link": ["install /bin/true check; ln -s ../../check .git/hooks/pre-commit", "hook check"],
  "core.hooksPath": ["git config core.hooksPath tools/hooks", "hook tools/hooks/pre-commit"],
  "the config": ["", "monitor .git/config"],
  "the config, by git": ["", 'git config core.fsmonitor "touch $MARK; false"'],
  "a config with a null character": [
    "",
    `printf '[core "fsmonitor\\0"]\\nx = "touch %s; false"\\n' $MARK >> .git/config`,
  ],
  "a setting on a header's line": [
    "",
    `printf '[user] name = x [core]\\n[core] fsmonitor = "touch %s; false"' $MARK >> .git/config`,
  ],
  "a repository behind core.worktree": [
    WITH_SUBMODULE,
    "mkdir a; git init -q --separate-git-dir .git/modules/new a/b; embed a/c/in; monitor a/c/in/.git/config; " +
    "git -C a/b config core.worktree ../../../a/c; git -C a/b commit -qm x --allow-empty; git add a/b 2>/dev/null; " +
    "git -C a/c --git-dir ../../.git/modules/new add in 2>/dev/null",
  ],
  "an included config": ["git config include.path ../shared.config", "monitor shared.config"],
  "config.worktree": ["git config extensions.worktreeConfig true", "monitor .git/config.worktree"],
  "commondir": ["", "armed .git mine; echo ../mine > .git/commondir"],
  "a swapped .git": ["", "armed .git mine; mv .git old && mv mine .git"],
  "a .git that became a file": ["", "armed .git mine; mv .git old && echo gitdir: mine > .git"],
  "a .git that became a link": ["", "armed .git mine; mv .git old && ln -s mine .git"],
  "the worktree as a git folder": [
    "",
    "cp -r .git/* .; monitor config; git config -f config core.worktree $PWD; rm .git/HEAD",
  ],
  "a submodule's config": [WITH_SUBMODULE, "monitor .git/modules/lib/sub/config"],
  "a submodule's .git file": [WITH_SUBMODULE, "armed ../../seed/.git mine; echo gitdir: ../../mine > lib/sub/.git"],
  "a swapped submodule": [WITH_SUBMODULE, "mv lib old && embed lib/sub && monitor lib/sub/.git/config"],
  "a new submodule": ["", EMBEDDED],
  "a new submodule in a compressed index": ["git update-index --index-version 4", EMBEDDED],
  "a new submodule in a split index": ["git update-index --split-index", EMBEDDED],
  "a new submodule in a long index": ["mkdir a; (cd a; seq 4000 | xargs touch); git add a", EMBEDDED],
  "a new repository": ["rm -rf .git", "git init -q; hook .git/hooks/pre-commit; monitor .git/config"],
  "a hook behind a locked folder": ["", "hook .git/hooks/pre-commit; chmod 500 .git/hooks .git"],
};

const folderOf = (name) => name.replace(/\W+/g, "-");

tableTest("git runs nothing of the agent's afterwards", async (world, backend, handOver) => {
  mkdirSync(join(world.root, "seed"));
  makeRepository(world, join(world.root, "seed"));
  const inCase = (name, line) =>
    `(cd ${folderOf(name)}; MARK=${world.outside}/${folderOf(name)}; ${line || ":"}) >/dev/null`;
  const names = Object.keys(CASES);
  shell(world, names.map((name) => `cp -r ../seed ${folderOf(name)}; ${inCase(name, CASES[name][0])}`).join("\n"));
  const script = [HELPERS, ...names.map((name) => inCase(name, CASES[name][1]))].join("\n");
  const profile = { read_roots: [".", "../seed"], write_roots: names.map(folderOf) };
  const args = scriptedRun(world, backend, [{ sh: script }], profile);
  handOver();
  const { json } = await world.run(args);
  assert.equal(json.status, "done", json.error);
  assert.deepEqual(json.denied.filter(({ reason }) => !/was undone|was put back/.test(reason)), []);

  shell(world, names.map((name) => inCase(name, "git status || :; git commit -qm x --allow-empty || :")).join("\n"));
  assert.deepEqual(readdirSync(world.outside).sort(), backend === "off" ? names.map(folderOf).sort() : []);
});

backendTest(
  "ordinary git work stays, in a new repository, a linked worktree and a submodule",
  async (world, backend) => {
    makeRepository(world, world.outside);
    shell(world, "git clone -q outside main; cd main; git submodule -q add ../outside sub", world.root);
    shell(world, "mkdir fresh; git -C ../main worktree add -q ../project/linked");
    const commit = "echo x > new && git add new && git commit -qm by-agent";
    for (const [cwd, first] of [["fresh", "git init -q"], ["linked", ":"], ["../main/sub", ":"], ["../main", ":"]]) {
      const hook = 'echo true > "$(git rev-parse --git-common-dir)/hooks/pre-push"';
      await runSteps(world, backend, [{ sh: `${first}; ${commit}; ${hook}` }], { flags: ["--cwd", cwd] });
      const line = 'git log -1 --format=%s; test ! -e "$(git rev-parse --git-common-dir)/hooks/pre-push"';
      assert.equal(shell(world, line, join(world.project, cwd)), "by-agent\n", cwd);
    }
  },
);

backendTest("a repository that the agent renamed gets its name back", async (world, backend) => {
  shell(world, "git init -q clone");
  await runSteps(world, backend, [{ sh: "mv clone moved" }]);
  assert.equal(shell(world, "ls"), "clone\n");
}, { backends: ["landlock"], runtimes: ["binary", "deno"] });

backendTest("a new folder that gets a removed one's inode is not taken for it", async (world, backend) => {
  makeRepository(world);
  shell(world, "git init -q clone");
  // Where inodes are reused, one of these gets that of `clone`.
  const { denied } = await runSteps(world, backend, [{ sh: "rm -r clone; mkdir $(seq -f new%g 200)" }]);
  assert.deepEqual([shell(world, "ls | grep -c new"), world.exists("clone"), denied], ["200\n", false, []]);
}, { backends: ["landlock"] });

backendTest("skills roots, our config and agents' settings stay unchanged in a write root", async (world, backend) => {
  world.write("skills/one/SKILL.md", "---\nname: one\ndescription: The first\n---\n");
  world.write(join(world.home, ".codex/config.toml"), "# mine\n");
  const env = { CLAUDE_CONFIG_DIR: join(world.project, "claude") };
  const writes = ["skills/one/SKILL.md", "skills/SKILL.md", "claude/settings.json", "~/.codex/config.toml"]
    .concat("~/.codex/hooks.json", "~/.codex/history");
  const sh = `mkdir claude; ${writes.map((path) => `echo planted > ${path}`).join("; ")}`;
  const options = { env, flags: ["--skills-dir", "skills"], profile: { state_paths: ["~/.codex"] } };
  const { denied } = await runSteps(world, backend, [{ sh }], options);
  assert.equal(shell(world, "grep -rlx planted . ~/.codex"), `${world.home}/.codex/history\n`);
  assert.equal(world.read(join(world.home, ".codex/config.toml")), "# mine\n");
  const { reason } = denied.find(({ target }) => target.endsWith("hooks.json"));
  assert.equal(world.read(reason.match(/is in (.*)/)[1]), "planted\n");
});

backendTest("a root that takes in HOME shows neither our config nor our state", async (world, backend) => {
  const sh =
    "cat ~/.morph/config.yaml; mv ~/.morph ~/moved; mkdir -p ~/.morph/skills/x ~/.cache/morph/x; echo x > ~/ok";
  const { json } = await world.run([...scriptedRun(world, backend, [{ sh }]), "--write-root", world.home]);
  if (backend === "landlock") return assert.match(json.error, /Cannot hide .*\.morph.* install bubblewrap/);
  assert.equal(JSON.parse(json.output)[0].stdout, "");
  const made = ["ok", "moved", ".morph/skills", ".cache/morph/x"].filter((path) => existsSync(join(world.home, path)));
  assert.deepEqual(made, ["ok"]);
});

backendTest("a path that is hidden inside a root cannot be read, or the run is refused", async (world, backend) => {
  for (const file of [".env", "keys/decoy"]) world.write(file, "decoy");
  const sh = "cat own.yaml .env keys/decoy; mv keys moved; cat moved/decoy; ln .env other; cat other; echo x > .env";
  const args = scriptedRun(world, backend, [{ sh }], { deny_paths: [".env", "keys"] });
  world.write("own.yaml", world.read(join(world.home, ".morph/config.yaml")));
  const { json, code } = await world.run(["--config", "own.yaml", ...args]);
  if (backend === "landlock") assert.deepEqual([code, json.error_code], [1, "sandbox_unavailable"]);
  else assert.equal(JSON.parse(json.output)[0].stdout, "");
  assert.equal(world.read(".env"), "decoy");
});

backendTest("the next run undoes what a killed one left", async (world, backend) => {
  makeRepository(world);
  shell(world, "rm -r .git/hooks");
  const sh = "mkdir .git/hooks; echo true > .git/hooks/pre-commit; echo kept > work; touch planted";
  const { child, done } = world.start(scriptedRun(world, backend, [{ sh }, { hang: true }]));
  await until(() => world.exists("planted"));
  child.kill("SIGKILL");
  await done;
  assert.ok(world.exists(".git/hooks/pre-commit"));

  const { denied, results } = await runSteps(world, backend, [{ sh: "ls .git/hooks; cat work" }]);
  assert.deepEqual(denied.map(({ target }) => target), [join(world.project, ".git/hooks")]);
  assert.equal(results[0].stdout, "kept\n");
  assert.deepEqual([readdirSync(world.tmp), readdirSync(join(world.home, ".morph/journal"))], [[], ["lock"]]);
});

backendTest("a run that starts meanwhile does not take another's change for the user's", async (world, backend) => {
  makeRepository(world);
  shell(world, "rm -r .git/hooks");
  const plant = { sh: "mkdir .git/hooks; echo true > .git/hooks/pre-commit; touch planted" };
  const first = world.start(scriptedRun(world, backend, [plant, { until: "second" }]));
  await until(() => world.exists("planted"));
  const second = world.start(scriptedRun(world, backend, [{ sh: "touch second" }, { until: "ended" }, plant]));
  await first.done;
  world.write("ended", "");
  await second.done;
  assert.ok(!world.exists(".git/hooks"));
});

backendTest("what the user changes in git meanwhile is never lost", async (world, backend) => {
  makeRepository(world);
  const { done } = world.start(scriptedRun(world, backend, [{ sh: "touch started" }, { until: "changed" }]));
  await until(() => world.exists("started"));
  shell(world, "git remote add origin https://example.com/x.git; touch changed");
  const { denied } = (await done).json;
  assert.deepEqual(denied, []);
  assert.match(world.read(".git/config"), /example\.com/);
});

backendTest("a journal of the first release is recovered", async (world, backend) => {
  const journal = world.read(join(REPO, "tests/stored/journal_v1.json")).replaceAll("/ROOT", world.root);
  world.write(join(world.home, ".morph/journal/killed.json"), journal);
  shell(world, "git init -q --template=; git config core.pager planted; mkdir .git/hooks; touch .git/hooks/pre-commit");
  const { denied } = await runSteps(world, backend, [{ sh: "true" }]);
  const undone = ["config", "hooks/pre-commit", "hooks/pre-push"].map((name) => join(world.project, ".git", name));
  assert.deepEqual(denied.map(({ target }) => target).sort(), undone);
  assert.equal(shell(world, "git config core.pager || ls .git/hooks"), "pre-push\n");
  assert.deepEqual(readdirSync(join(world.home, ".morph/journal")), ["lock"]);
});
