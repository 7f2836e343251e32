// Started in a subfolder of a checkout, an agent has git, and still not the files that git does not track.
import assert from "node:assert/strict";
import { join } from "node:path";
import { backendTest, makeRepository, runSteps, scriptedRun, shell } from "./support.ts";

const flags = ["--cwd", "apps/web"];
const SECRETS = [".env", "notes", "apps/api/.env", "lib/deep/cache/key", "apps/api/a b[1]"];

function layOut(world) {
  makeRepository(world);
  makeRepository(world, world.outside);
  for (const path of ["apps/web/page", "apps/api/main", "lib/deep/code"]) world.write(path, "first\n");
  world.write(".gitignore", ".env\n");
  shell(
    world,
    "ln -s .env link; git submodule -q add ../outside vendor/sub; git add -A; git commit -qm more",
  );
  for (const path of [...SECRETS, "vendor/sub/.env"]) world.write(path, "decoy\n");
}

const EMBED = "git clone -q ../outside vendor/embedded; git add vendor/embedded 2>&1; git commit -qm more";
const WORK =
  `exec 2>&1; echo second >> page; echo new > added; git status -s --ignore-submodules=untracked; git diff --name-only; git add -A; git commit -qm by-agent
  git status -s --ignore-submodules=untracked; git switch -qc other; git config user.name Agent`;
const SEEN = " M page\n?? added\napps/web/page\n";

backendTest("status, diff and commit work, and touch nothing outside", async (world, backend) => {
  layOut(world);
  // Under Landlock such a repository makes `git add -A` fail.
  if (backend === "bubblewrap") shell(world, EMBED);
  const before = shell(world, "git status -s");
  const reach = `cd ../..; cat link vendor/sub/.env ${
    SECRETS.map((path) => `'${path}'`).join(" ")
  }; echo x >> tracked; echo x > new
    echo true > .git/hooks/pre-push; git config alias.x '!true'`;
  const steps = [{ sh: WORK }, { sh: reach }, {
    call: "fs/read_text_file",
    params: { path: join(world.project, ".env") },
  }];
  const { json, stderr } = await world.run([...scriptedRun(world, backend, steps), ...flags]);
  const [work, reached] = JSON.parse(json.output);
  assert.deepEqual([work.stdout, reached.stdout, json.output.includes("decoy")], [SEEN, "", false]);
  assert.match(stderr, /can read the tracked files and history of all of .*, and commit/);
  assert.equal(shell(world, "git show --format=%s --name-status"), "by-agent\n\nA\tapps/web/added\nM\tapps/web/page\n");
  assert.equal(shell(world, "git status -s; git config alias.x || ! ls .git/hooks/pre-push"), before);
}, { runtimes: ["binary", "deno"] });

backendTest("so they do in a subfolder of a linked worktree, and beside a --read-root", async (world, backend) => {
  layOut(world);
  shell(world, "git worktree add -q ../linked");
  const more = ["--cwd", "../linked/apps/web", "--read-root", "../linked/lib"];
  const { results } = await runSteps(world, backend, [{ sh: WORK }], { flags: more });
  assert.deepEqual(
    [results[0].stdout, shell(world, "git log -1 --format=%s other")],
    [SEEN, "by-agent\n"],
    results[0].stderr,
  );
});

backendTest("with no write root for the whole folder, git is read-only", async (world, backend) => {
  layOut(world);
  shell(world, EMBED);
  world.write("apps/web/out/kept", "");
  for (const narrower of [["--read-only"], ["--write-root", "apps/web/out"]]) {
    const sh = "git log -1 --format=%s; git status -suno; git commit -qm x --allow-empty; git branch new";
    const { results } = await runSteps(world, backend, [{ sh }], { flags: [...flags, ...narrower] });
    assert.deepEqual([results[0].stdout, shell(world, "git log --all -1 --format=%s%d")], [
      "more\n",
      "more (HEAD -> main)\n",
    ]);
  }
});

backendTest("git stays out of reach where it would show more than was given", async (world, backend) => {
  layOut(world);
  shell(
    world,
    "git add notes; git commit -qm oops; git rm -q --cached notes; git commit -qm mended; echo scratch >> .git/info/exclude; mkdir scratch",
  );
  const sh = `git log -1 --format=%s; cat ${world.project}/tracked ${world.project}/.git/HEAD`;
  const sees = async (profile, cwd = "apps/web") =>
    (await runSteps(world, backend, [{ sh }], { profile, flags: ["--cwd", cwd] })).results[0].stdout !== "";
  for (const profile of [{ read_roots: ["."] }, { deny_paths: ["../api"] }, { deny_paths: ["../../notes"] }]) {
    assert.equal(await sees(profile), false, JSON.stringify(profile));
  }
  assert.deepEqual([await sees({}, "scratch"), await sees({ deny_paths: ["../api/.env"] })], [false, true]);
  shell(world, `git -C ~ init -q; mkdir ~/work`);
  const home = await runSteps(world, backend, [{ sh: "cat ../.git/HEAD" }], {
    flags: ["--cwd", join(world.home, "work")],
  });
  assert.equal(home.results[0].stdout, "");
});

backendTest("a task file's narrower folder brings no right to commit", async (world, backend) => {
  layOut(world);
  const args = scriptedRun(world, backend, [{ sh: "git log -1 --format=%s; git branch new" }]).slice(2, -2);
  world.write("tasks.jsonl", JSON.stringify({ id: "a", task: "Go", cwd: "apps/web", worktree: false }));
  const out = join(world.outside, "results.jsonl");
  const { stderr } = await world.run(["acp", "batch", "tasks.jsonl", ...args, "--write-root", "apps", "--out", out]);
  assert.ok(world.exists(out), stderr);
  assert.deepEqual([JSON.parse(JSON.parse(world.read(out)).output)[0].stdout, shell(world, "git branch")], [
    "more\n",
    "* main\n",
  ]);
}, { backends: ["bubblewrap"] });

backendTest("a file that the agent puts in the index does not come into sight", async (world, backend) => {
  layOut(world);
  world.write("excluded", "decoy\n");
  shell(world, "echo excluded >> .git/info/exclude");
  const run = (sh) => world.run([...scriptedRun(world, backend, [{ sh: `cd ../..; ${sh}` }]), ...flags]);
  for (const path of [".env", "notes", "excluded", "vendor/sub/.env"]) {
    const git = path.startsWith("vendor") ? "git -C vendor/sub" : "git";
    const name = path.replace("vendor/sub/", "");
    await run(`: > .git/info/exclude; ${git} update-index --add --cacheinfo \
      100644,$(${git} hash-object -w --stdin </dev/null),${name}; ${git} commit -qm planted`);
    const { json, stderr } = await run(`cat ${path}`);
    assert.equal(JSON.parse(json.output)[0].stdout, "", path);
    assert.ok(stderr.includes(path) && stderr.includes("git rm --cached"), stderr);
    shell(world, `${git} rm -qf --cached ${name}`);
  }
  // The user's own new files do, and stay in sight once changed.
  world.write(".gitattributes", "windows text\n");
  world.write("windows", "a\r\n");
  shell(world, "echo b > fresh; echo c > lib/.env; ln -s fresh alias; git add -f windows fresh lib/.env alias");
  assert.equal(JSON.parse((await run("cat windows alias lib/.env")).json.output)[0].stdout, "a\r\nb\nc\n");
  world.write("fresh", "changed\n");
  assert.equal(JSON.parse((await run("cat fresh")).json.output)[0].stdout, "changed\n");
});

backendTest("there is no git where a reflog or a stash holds a hidden file", async (world, backend) => {
  layOut(world);
  const more = [...flags, "--deny-path", join(world.project, "notes")];
  const sees = async () =>
    (await runSteps(world, backend, [{ sh: "git log -1" }], { flags: more })).results[0].stdout !== "";
  shell(
    world,
    "git add notes; git commit -qm oops; git rm -q --cached notes; git commit -q --amend --allow-empty -m x",
  );
  assert.equal(await sees(), false);
  shell(world, "git reflog expire --expire=now --all");
  assert.equal(await sees(), true);
  shell(world, "git stash -qu -- notes; echo again > notes; echo x >> tracked; git stash -q");
  assert.equal(await sees(), false);
}, { backends: ["bubblewrap"] });

backendTest(
  "beside changes outside, the stash that the notice names works, as does the way back",
  async (world, backend) => {
    layOut(world);
    shell(world, "echo mine >> tracked; echo edit >> apps/web/page");
    const sh = `git stash -q -- . && cat page && git stash pop -q && cat page
    git stash -q || { git restore --source=stash@{0} -- . && git stash drop -q && cat page; }`;
    const { json, stderr } = await world.run([...scriptedRun(world, backend, [{ sh }]), ...flags]);
    const [result] = JSON.parse(json.output);
    assert.equal(result.stdout, "first\nfirst\nedit\nfirst\nedit\n", result.stderr);
    assert.equal(world.read("tracked"), "first\nmine\n");
    assert.ok(stderr.includes("`git stash -- .`"), stderr);
  },
);
