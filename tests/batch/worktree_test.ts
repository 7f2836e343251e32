import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { apiConfig, KEY } from "../broker/api.ts";
import { backendTest, makeRepository, shell } from "../sandbox/support.ts";
import { cliTest, until } from "../support/cli.ts";
import { realAgentTest } from "../support/real_agents.ts";
import { BINARY_ONLY, resultsIn, runBatch, setUpBatch, shellAgent } from "./support.ts";

const stateOf = (world, name) => join(world.home, ".morph", name);
const copiesOf = (world) => world.exists(stateOf(world, "worktrees")) ? readdirSync(stateOf(world, "worktrees")) : [];
const fingerprint = (world, cwd) =>
  shell(world, "find . -type f ! -name results.jsonl | sort | xargs -d '\\n' cksum", cwd);
const apply = (world, patch, cwd) => shell(world, `git apply ${world.write(join(world.outside, "patch"), patch)}`, cwd);

function spawnInCopy(world, task, { flags = [], profile, config, ...options } = {}) {
  world.config({ acp: { agents: [{ ...shellAgent("sh"), ...profile }] }, ...config });
  return world.run(["acp", "spawn", "--agent", "sh", "--worktree", "--json", ...flags, task], options);
}

backendTest("tasks in copies never collide, and leave the checkout and its refs alone", async (world, backend) => {
  makeRepository(world);
  shell(world, "echo uncommitted >> tracked; echo loose > untracked");
  const args = setUpBatch(world, {
    edits: "cat tracked untracked; echo edits >> tracked",
    commits: "echo commits >> tracked; git commit -qam second; git tag v1; git log --format=%s",
    crashes: "rm untracked; exit 1",
    strays: `for f in tracked .git/objects/x .git/refs/heads/x; do echo > ${world.project}/$f || echo no; done`,
  });
  const before = fingerprint(world);
  const { code, stderr } = await world.run([...args, "--worktree", "--sandbox", backend]);
  const { edits, commits, crashes, strays } = Object.fromEntries(resultsIn(world).map((result) => [result.id, result]));
  assert.deepEqual([code, fingerprint(world), copiesOf(world), readdirSync(world.tmp)], [1, before, [], []], stderr);
  assert.deepEqual([edits.sandbox, edits.output], [backend, "first\nuncommitted\nloose\n"]);
  const head = shell(world, "git rev-parse HEAD").trim();
  assert.deepEqual(edits.worktree, { head, files: 1, added: 1, removed: 0, kept: "" });
  assert.equal(commits.output, "second\nfirst\n");
  assert.match(commits.patch, /\n uncommitted\n\+commits\n$/);
  assert.deepEqual([strays.status, strays.patch], ["done", ""]);
  apply(world, edits.patch + crashes.patch);
  assert.deepEqual([world.read("tracked"), world.exists("untracked")], ["first\nuncommitted\nedits\n", false]);
}, { runtimes: ["binary", "deno"] });

backendTest("the patch of acp spawn --worktree makes every kind of change again", async (world, backend) => {
  const cwd = join(world.root, "私の project");
  world.write(join(cwd, "sub dir/古い.txt"), "old\r\n");
  makeRepository(world, cwd);
  const changes = [
    "mv 古い.txt '新しい 名前.txt'; chmod +x ../tracked; ln -s ../tracked link; : > empty",
    "printf '\\0\\1\\2' > binary; printf 'caf\\351\\n' > latin1; printf 'no newline' > '\"quoted\"'",
    "mkdir nested; echo inner > nested/file; git init -q nested",
    "git init -q hollow; git init -q nested/内; cd nested/内; echo deep > file; git add file",
    "git -c user.name=a -c user.email=a@example.com commit -qm deep",
  ].join("; ");
  const { json, stderr } = await spawnInCopy(world, changes, {
    cwd,
    flags: ["--sandbox", backend, "--cwd", "sub dir"],
    config: { file_state_dir: join(world.home, "it's $HOME") },
  });
  assert.equal(json.status, "done", json.error);
  assert.equal(world.read(json.worktree.patch_file), json.patch);
  shell(world, `cp -a . ${world.project}; ${/git apply .*/.exec(stderr)[0]}`, cwd);
  shell(world, `cd 'sub dir'; ${changes}`);
  const files = "find . -name .git -prune -o ! -type d -printf '%p %y %l ' -exec cksum {} \\; -perm -100 -print | sort";
  assert.equal(shell(world, files, cwd), shell(world, files));
});

backendTest("nothing that an agent plants in its copy runs when the patch is made", async (world, backend) => {
  makeRepository(world);
  const plant = `touch ${world.outside}/ran; cat`;
  const task = `rm -rf .git/index; git config filter.x.clean '${plant}' || :; git config core.fsmonitor '${plant}' || :
    echo '* filter=x' > .gitattributes; ln -s ${world.write(join(world.outside, "private"), "quince")} link`;
  const { json } = await spawnInCopy(world, task, { flags: ["--sandbox", backend] });
  assert.deepEqual([json.worktree.files, readdirSync(world.outside)], [2, ["private"]]);
  assert.doesNotMatch(json.patch, /quince/);
});

cliTest("a copy lacks what is ignored or denied, and a patch holds no secret", async (world) => {
  makeRepository(world);
  shell(world, `echo built > .gitignore; touch built private; echo '${KEY}' > key`);
  const { json, stdout } = await spawnInCopy(world, "ls; cp key leaked", {
    profile: { deny_paths: ["private"] },
    config: apiConfig("http://127.0.0.1:1"),
    env: { API_KEY: KEY },
  });
  assert.equal(json.output, "key\ntracked\n");
  assert.match(json.patch, /^\+\[redacted\]$/m);
  assert.ok(!stdout.includes(KEY));
  assert.equal(world.read(join(json.worktree.kept, "leaked")), `${KEY}\n`);
}, BINARY_ONLY);

cliTest("a copy with work that no patch can hold is kept, and its task fails", async (world) => {
  makeRepository(world);
  const { code, json } = await spawnInCopy(world, "echo stashed >> tracked; git stash -q");
  assert.deepEqual([code, json.error_code], [1, "patch_incomplete"]);
  await spawnInCopy(world, "true");
  assert.match(shell(world, "git stash show -p", json.worktree.kept), /\+stashed/);
}, BINARY_ONLY);

cliTest("the changes of a killed run, and of every failed attempt, are saved", async (world) => {
  makeRepository(world);
  const args = [...setUpBatch(world, { a: "echo killed > note; sleep 100" }), "--worktree", "--resume"];
  const { child, done } = world.start(args);
  await until(() => copiesOf(world).some((name) => world.exists(stateOf(world, `worktrees/${name}/copy/note`))));
  child.kill("SIGKILL");
  await done;
  setUpBatch(world, { a: "echo failed > note; exit 1" });
  assert.match((await world.run([...args, "--retries", "1"])).stderr, /A killed run left changes for "a"/);
  setUpBatch(world, { a: "true" });
  assert.equal((await world.run(args)).code, 0);
  const saved = shell(world, "cat * | grep '^+[a-z]' | sort", stateOf(world, "patches"));
  assert.deepEqual([saved, copiesOf(world), readdirSync(world.tmp)], ["+failed\n+failed\n+killed\n", [], []]);
}, BINARY_ONLY);

cliTest("a copy stays when its result cannot be written", async (world) => {
  makeRepository(world);
  const args = [
    ...setUpBatch(world, { a: "echo precious > note; until [ -e go ]; do sleep 0.02; done" }),
    "--worktree",
  ];
  const { done } = world.start(args);
  const copy = await until(() =>
    copiesOf(world).map((name) => stateOf(world, `worktrees/${name}/copy`)).find((path) => world.exists(`${path}/note`))
  );
  world.write("results.jsonl", "in the way");
  world.write(join(copy, "go"), "");
  assert.deepEqual([(await done).code, world.read(join(copy, "note"))], [1, "precious\n"]);
}, BINARY_ONLY);

cliTest("--worktree needs a checkout, though not a commit", async (world) => {
  assert.match((await spawnInCopy(world, "true")).json.error, /it is not in a git checkout/);
  shell(world, "git init -q");
  assert.equal((await spawnInCopy(world, "true", { flags: ["--session", "talk"] })).code, 2);
  assert.partialDeepStrictEqual((await spawnInCopy(world, "echo 1 > new")).json.worktree, { head: "", added: 1 });
}, BINARY_ONLY);

cliTest("--agents runs each task on each agent, in copies, and compares them", async (world) => {
  makeRepository(world);
  const tasks = { swap: "echo other > tracked", strict: "[ ! -e twin.txt ]" };
  const { code, stdout } = await runBatch(world, tasks, ["--agents", "sh,twin"]);
  assert.deepEqual([code, world.read("tracked"), resultsIn(world).length], [1, "first\n", 4]);
  assert.deepEqual(stdout.replaceAll(/ [\d.]+m?s /g, " T ").replaceAll(/ +/g, " ").split("\n").slice(0, 7), [
    "TASK AGENT STATUS TIME TOKENS COST LINES",
    "swap sh done T 1,200 0.2500 USD +1 -1",
    " twin done T 1,200 0.2500 USD +2 -1",
    "strict sh done T 1,200 0.2500 USD +0 -0",
    " twin agent_crashed T - - +1 -0",
    "(all) sh 2/2 done T 2,400 0.5000 USD +1 -1",
    " twin 1/2 done T 1,200 0.2500 USD +3 -1",
  ]);
});

backendTest("the copy of a linked worktree borrows from its main checkout", async (world, backend) => {
  makeRepository(world);
  const cwd = join(world.root, "linked");
  shell(world, `git worktree add -q -b side ${cwd}`);
  const task = "git branch --show-current; git show HEAD:tracked; echo 2 >> tracked";
  const { json } = await spawnInCopy(world, task, { cwd, flags: ["--sandbox", backend] });
  assert.deepEqual([json.output, json.worktree.added], ["side\nfirst\n", 1]);
});

realAgentTest("a real agent edits and commits in its copy", async (world, { agent, model }) => {
  makeRepository(world);
  model.follow([{ shell: "echo second >> tracked && git commit -qam second && git log --format=%s | xargs" }]);
  world.write("tasks.yaml", `- id: edit\n  agent: ${agent}\n  task: Add a line\n`);
  const { code, stderr } = await world.run(["acp", "batch", "tasks.yaml", "--worktree", "--out", "results.jsonl"]);
  const [{ final_message, patch, worktree }] = resultsIn(world);
  assert.deepEqual([code, world.read("tracked"), worktree.files], [0, "first\n", 1], stderr);
  assert.match(final_message, /second first/);
  assert.match(patch, /\n first\n\+second\n$/);
}, { agents: ["claude"] });
