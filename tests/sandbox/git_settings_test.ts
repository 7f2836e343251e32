// Everyday git works and stays, what the agent plants never does, and the user's changes are told from it.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { parseConfig, withSettings } from "../../lib/git/config_syntax.ts";
import { withoutHarm } from "../../lib/guard/settings.ts";
import { cliTest, until } from "../support/cli.ts";
import { backendTest, makeRepository, runSteps, scriptedRun, shell } from "./support.ts";

const BOTH = { runtimes: ["binary", "deno"] };
const configOf = (world, cwd) => shell(world, "git config --local --list", cwd);
const wayBack = ({ reason }) => reason.match(/`(.*)` brings it back/)[1];

/** Starts an agent that runs `sh` and then waits for the file `go`. */
async function begin(world, backend, sh, then = "true") {
  const started = world.start(
    scriptedRun(world, backend, [{ sh: `${sh}; touch begun` }, { until: "go" }, { sh: then }]),
  );
  await until(() => world.exists("begun"));
  return { ...started, finish: async () => (world.write("go", ""), (await started.done).json) };
}

backendTest("everyday git works in a clone, a linked worktree and a submodule", async (world, backend) => {
  makeRepository(world, world.outside);
  const layouts =
    `git clone -q outside seed; git -C seed submodule -q add ${world.outside} lib/a.js; git -C seed commit -qm sub
    git clone -q --bare seed remotes/origin.git; git clone -q remotes/origin.git clone; git clone -q remotes/origin.git main
    git -C main worktree add -q ../linked; git init -q super; git -C super submodule -q add ${world.root}/remotes/origin.git inner`;
  shell(world, layouts, world.root);
  for (const cwd of ["clone", "linked", "super/inner"]) {
    const branch = `in-${cwd}`;
    const sh =
      `exec 2>&1; set -e; git switch -qc ${branch}; git commit -qm work --allow-empty; git push -qu origin ${branch}
      git branch -q --track spare origin/main; git pack-refs --all; git branch -qm spare gone; git branch -qD gone
      git remote add fork git@example.com:a/b.git; git remote rename fork mine; git config pull.rebase true
      git -c protocol.file.allow=always submodule -q update --init; git -C lib/a.js status -s
      echo x >> tracked; git stash -q; git stash pop -q; git checkout -q tracked; git gc -q; git tag v1; git tag -d v1 >/dev/null
      git sparse-checkout set lib; git sparse-checkout disable`;
    const profile = { read_roots: [".", world.outside], write_roots: [".", join(world.root, "remotes")] };
    const { results, denied } = await runSteps(world, backend, [{ sh }], { profile, flags: ["--cwd", `../${cwd}`] });
    assert.deepEqual([results[0].stdout, denied], ["", []], cwd);
    const check =
      "git rev-parse --abbrev-ref @{u}; git remote; git config pull.rebase; git status -s; git -C lib/a.js log --format=%s";
    assert.equal(shell(world, check, join(world.root, cwd)), `origin/${branch}\nmine\norigin\ntrue\nfirst\n`);
  }
});

backendTest("from a linked worktree, the shared hooks and config stay as they are", async (world, backend) => {
  makeRepository(world, world.outside);
  shell(world, `git -C ../outside worktree add -q ${world.project}`);
  const common = join(world.outside, ".git");
  const sh = `git config alias.x '!true'; echo true > ${common}/hooks/pre-push; cat ../outside/tracked
    ${backend === "bubblewrap" ? `echo ref: refs/heads/x > ${common}/HEAD; rm ${common}/index` : ""}`;
  const { results } = await runSteps(world, backend, [{ sh }]);
  assert.equal(results[0].stdout, "");
  assert.equal(
    shell(world, "git config alias.x || git status -sb; ! ls .git/hooks/pre-push", world.outside),
    "## main\n",
  );
});

backendTest("a hidden file in the shared git folder cannot be read, or the run is refused", async (world, backend) => {
  makeRepository(world, world.outside);
  shell(world, `git -C ../outside worktree add -q ${world.project}`);
  const decoy = world.write(join(world.outside, ".git/credentials"), "decoy");
  const { json } = await world.run(scriptedRun(world, backend, [{ sh: `cat ${decoy}` }], { deny_paths: [decoy] }));
  if (backend === "landlock") assert.equal(json.error_code, "sandbox_unavailable");
  else assert.equal(JSON.parse(json.output)[0].stdout, "");
});

backendTest(
  "a harmful setting goes and is named, and harmless ones beside it stay, whoever made them",
  async (world, backend) => {
    makeRepository(world);
    shell(world, "git remote add origin https://example.com/old.git");
    const plant =
      `printf '[alias]\\n\\tx = !true\\n' >> .git/config; git config remote.origin.url https://example.com/new.git
    git config url.https://me:secret@example.com/.insteadOf x; git config branch.main.remote origin`;
    const { finish } = await begin(world, backend, "true", plant);
    shell(world, "git remote add mine https://example.com/mine.git; git config push.autoSetupRemote true");
    const { denied } = await finish();
    const config = configOf(world);
    assert.doesNotMatch(config, /alias|new\.git|insteadof/);
    for (const kept of ["old.git", "mine.git", "autosetupremote=true", "main.remote=origin"]) {
      assert.ok(
        config.includes(kept),
        kept,
      );
    }
    assert.match(denied.map(({ reason }) => reason).join(), /alias\.x/);
    assert.doesNotMatch(JSON.stringify(denied), /secret/);
  },
  BOTH,
);

backendTest("an upstream must be a remote, and a move to another is reported", async (world, backend) => {
  makeRepository(world);
  shell(world, "git remote add origin ../outside; git config branch.main.remote origin");
  const set = "git config branch.main.remote";
  for (
    const [sh, upstream, reports, pattern] of [
      [`${set} http://127.0.0.1:9/x.git`, "origin", 1, /branch.main.remote was undone/],
      [`git remote add bad ext::x; ${set} bad`, "origin", 1, /branch.main.remote.* was undone/],
      ["git remote rename origin old", "old", 0, /^$/],
      [
        `git remote add fork ../fork; ${set} fork; sleep 0.3`,
        "fork",
        1,
        /branch.main.remote from .old. to .fork. stays/,
      ],
    ]
  ) {
    const { denied } = await runSteps(world, backend, [{ sh }]);
    assert.deepEqual([shell(world, set), denied.length], [`${upstream}\n`, reports], sh);
    assert.match(denied.map(({ reason }) => reason).join(), pattern);
  }
});

backendTest("the command that a denial names brings back a setting or a hook", async (world, backend) => {
  makeRepository(world);
  shell(world, "rm -r .git/hooks");
  const { finish } = await begin(world, backend, "true");
  shell(world, "git config alias.st status; mkdir .git/hooks; install /bin/true .git/hooks/pre-push");
  const { denied } = await finish();
  assert.deepEqual([/alias/.test(configOf(world)), world.exists(".git/hooks")], [false, false]);
  shell(world, `git config user.name Later; ${denied.map(wayBack).join("; ")}`);
  assert.equal(
    shell(world, "git config alias.st; git config user.name; test -x .git/hooks/pre-push"),
    "status\nLater\n",
  );
});

backendTest(
  "under bubblewrap a harmful setting goes while the agent still runs, and a kill does not hide that",
  async (world, backend) => {
    makeRepository(world);
    makeRepository(world, world.outside);
    shell(world, "git submodule -q add ../outside sub");
    const { child, done, output } = await begin(
      world,
      backend,
      "git config core.pager planted; git -C sub config core.pager planted",
    );
    await until(() => !/planted/.test(configOf(world) + configOf(world, join(world.project, "sub"))));
    await until(() =>
      readdirSync(join(world.home, ".morph/journal")).some((name) =>
        name.endsWith(".json") && JSON.parse(world.read(join(world.home, ".morph/journal", name))).denials.length === 2
      )
    );
    child.kill("SIGKILL");
    await done;
    assert.match(output.stderr, /the change to core.pager was undone/);
    assert.equal((await runSteps(world, backend, [{ sh: "true" }])).denied.length, 2);
  },
  { ...BOTH, backends: ["bubblewrap"] },
);

backendTest("a file whose mount the user's editor lifted is still put back", async (world, backend) => {
  makeRepository(world);
  shell(world, "git config include.path ../shared; touch shared");
  const { finish } = await begin(world, backend, "true", "echo '[core] pager = planted' >> shared");
  shell(world, "touch new; mv new shared");
  assert.deepEqual([(await finish()).denied.length, world.read("shared")], [1, ""]);
});

for (
  const [name, remote] of Object.entries({
    "a remote": "git remote add new ./a/b/bare; git config branch.main.remote new",
    "an upstream": "git config branch.main.remote a/b/bare",
    "a file in .git/remotes": "mkdir .git/remotes; echo URL: a/b/bare > .git/remotes/origin",
    "a path through /proc": "git remote add origin /proc/self/cwd/a/b/bare.git",
  })
) {
  backendTest(`a push to ${name} that the agent made runs no hook of its`, async (world, backend) => {
    makeRepository(world);
    const hook = "a/b/bare.git/hooks/pre-receive";
    const sh =
      `git init -q --bare a/b/bare.git; printf '#!/bin/sh\\ntouch ${world.outside}/ran' > ${hook}; chmod +x ${hook}
      ${remote}; git config push.default current`;
    const { denied } = await runSteps(world, backend, [{ sh }]);
    shell(world, "git push -q || :");
    assert.deepEqual([readdirSync(world.outside), denied.length], [[], 1]);
  }, { backends: ["bubblewrap"] });
}

backendTest("what the user does after a kill stays, and what the agent left does not", async (world, backend) => {
  makeRepository(world);
  shell(world, "rm -r .git/hooks; git remote add origin https://example.com/x.git");
  const plant =
    `mkdir .git/hooks; echo agent > .git/hooks/pre-commit; git init -q its; echo agent > its/.git/hooks/pre-push
    git config alias.planted '!true'; git config remote.origin.uploadpack planted`;
  const { child, done } = await begin(world, backend, plant);
  child.kill("SIGKILL");
  await done;
  shell(
    world,
    `git config alias.mine status; git remote rename origin old; echo user > .git/hooks/pre-push; chmod -R u+x .git/hooks
    git init -q mine; git -C mine config alias.mine status; echo user > mine/.git/hooks/pre-push`,
  );
  await runSteps(world, backend, [{ sh: "true" }]);
  assert.doesNotMatch(configOf(world), /planted/);
  const check =
    "git config alias.mine; git remote; git -C mine config alias.mine; grep -rhx -e user -e agent .git mine its";
  assert.equal(shell(world, check), "status\nold\nstatus\nuser\nuser\n");
  assert.deepEqual(readdirSync(join(world.home, ".morph/journal")), ["lock"]);
}, BOTH);

backendTest("after a kill that left nothing, no change of the user's is reported", async (world, backend) => {
  makeRepository(world);
  const { child, done } = await begin(world, backend, "true");
  child.kill("SIGKILL");
  await done;
  shell(world, "git config core.pager less; echo user > .git/hooks/pre-push");
  const { denied } = await runSteps(world, backend, [{ sh: "true" }]);
  assert.deepEqual([denied, shell(world, "git config core.pager; cat .git/hooks/pre-push")], [[], "less\nuser\n"]);
});

backendTest(
  "a clean folder that the agent shows at its kill does not vouch for the real one",
  async (world, backend) => {
    makeRepository(world);
    const { child, done } = await begin(
      world,
      backend,
      "cp -r .git clean; echo agent > .git/hooks/pre-push; mv .git real; mv clean .git",
    );
    child.kill("SIGKILL");
    await done;
    shell(world, "rm -r .git; mv real .git");
    await runSteps(world, backend, [{ sh: "true" }]);
    assert.ok(!world.exists(".git/hooks/pre-push"));
  },
  { backends: ["landlock"] },
);

backendTest(
  "on a full disk the config is put back, or the task fails, and it is never lost",
  async (world, backend) => {
    const fill = "cat /dev/zero > full";
    const cases = [
      [`echo '[core] pager = planted' >> .git/config; echo true > .git/commondir; ${fill}`, 0],
      ["git config core.pager planted; cat /dev/zero >> .git/config", 0],
      [`git config core.pager planted; ln .git/config twin; ${fill}`, 1],
    ];
    // Our state is on the same disk, and then on another.
    for (const [index, [sh, code]] of [...cases, cases[0]].entries()) {
      const script =
        `cd ${world.project}; git init -q --template=; cp .git/config ${world.outside}/before; "$@"; code=$?
      cp .git/config ${world.outside}/after; [ ! -e .git/commondir ] && exit $code`;
      const disk = ["bwrap", "--dev-bind", "/", "/", "--size", "262144", "--tmpfs", world.project];
      const args = [...scriptedRun(world, backend, [{ sh }]), "--cwd", "work"];
      const state = index < cases.length ? { MISTER_MORPH_FILE_STATE_DIR: join(world.project, "state") } : {};
      const command = [
        ...disk,
        "sh",
        "-c",
        script.replace(";", "; mkdir work; cd work;").replace('"$@"', '(cd ..; "$@")'),
        "sh",
        ...world.command,
      ];
      const result = await world.run(args, { command, env: state });
      assert.equal(result.code, code, result.stdout + result.stderr);
      const [before, after] = ["before", "after"].map((name) => world.read(join(world.outside, name)));
      if (code === 0) assert.equal(after, before);
      else {assert.deepEqual([result.json.error_code, after.includes("repositoryformatversion")], [
          "write_failed",
          true,
        ]);}
    }
  },
  { backends: ["landlock"] },
);

Deno.test("withoutHarm keeps what runs nothing, and nothing else", () => {
  const before = '[core]\n\tbare = false\n[remote "origin"]\n\turl = https://example.com/a\n\tpushurl = none\n';
  const repository = { gitFolder: "/p/.git", tops: ["/p"], roots: ["/p"] };
  const harmless = [
    "remote.new.url=https://example.com/b",
    "remote.new.url=git@example.com:b",
    "remote.new.url=../b",
    "remote.new.url=file:///b",
    "branch.a.b/c.remote=origin",
    "branch.main.remote=.",
    "branch.main.description=two\nlines",
    "submodule.a.url=ssh://example.com/b",
    "submodule.a.update=rebase",
    "user.email=a@example.com",
    "push.autosetupremote=true",
  ];
  const harmful = [
    "remote.origin.url=https://example.com/b",
    "remote.origin.pushurl=https://example.com/b",
    "remote.new.pushurl=https://example.com/b",
    "remote.new.url=ext::sh -c x",
    "remote.new.url=helper://x",
    "remote.new.url=ssh://-oProxyCommand=x",
    "remote.new.url=-x:y",
    "remote.new.url=/proc/self/cwd/x",
    "remote.new.url=file:///%70/x",
    "remote.new.url=~/x",
    "remote.https://example.com/a.url=../b",
    "remote.new.uploadpack=x",
    "remote.new.vcs=x",
    "remote.pushdefault=new",
    "branch.main.pushremote=new",
    "branch.main.remote=ext::x",
    "branch.main.remote=http://127.0.0.1:9/x.git",
    "branch.main.remote=../b",
    "branch.main.remote=unknown",
    "branch.main.mergeoptions=-sx",
    "submodule.a.update=!x",
    "url.a.insteadof=b",
    "http.proxy=x",
    "credential.helper=x",
    "unknown.key=x",
    "include.path=x",
    "core.worktree=../x",
    "core.bare=true",
    "core.hookspath=x",
    "alias.x=status",
  ];
  for (const setting of [...harmless, ...harmful]) {
    const [, key, value] = /^(.*?)=(.*)$/s.exec(setting);
    const after = withSettings(before, new Map([[key, [value]]]));
    assert.deepEqual(
      withoutHarm(before, after, repository),
      harmless.includes(setting) ? undefined : { text: before, keys: [key] },
      setting,
    );
  }
  assert.equal(withoutHarm(before, before.split("[remote")[0], repository), undefined);
  assert.deepEqual(withoutHarm(before, before.replace("pushurl = none", ""), repository).keys, [
    "remote.origin.pushurl",
  ]);
  const [include, override] = ["[include]\npath = x\n", "[core]\npager = less\n"];
  assert.equal(withoutHarm(include + override, override + include, repository).text, include + override);
});

cliTest("parseConfig reads whatever it calls whole as git does, and withSettings writes what git reads", (world) => {
  let seed = 7;
  const pick = (items) => items[(seed = seed * 48271 % 2147483647) % items.length];
  const lines = [
    "[core]",
    '[a "B.c"]',
    '[a "x\\"y"]',
    "[A.B]",
    "k = v",
    "K-2=",
    "flag",
    'q = "a # b"',
    "c = a\\",
    "# note\\",
    "[d] e = f",
  ];
  const noise = [...Array(12).fill(""), " ", '"', "\\", "\\n", "#", ";", "\r", "[", "]", "=", "é"];
  const listed = (text) => {
    const { status, stdout } = spawnSync("git", ["config", "-zlf", world.write("config", text)], { encoding: "utf8" });
    return status
      ? undefined
      : stdout.split("\0").slice(0, -1).map((entry) => entry.includes("\n") ? entry : `${entry}\ntrue`);
  };
  let whole = 0;
  for (let round = 0; round < 500; round++) {
    const body = Array.from({ length: 3 }, () => pick(noise) + pick(lines) + pick(noise) + pick(["\n", "\r\n"])).join(
      "",
    );
    const text = `${pick(["", "\uFEFF"])}[s]\n${body}`;
    const { settings, isWhole } = parseConfig(text);
    if (!isWhole) continue;
    whole++;
    // Git's releases differ on whether a carriage return inside a value becomes a space.
    const entries = settings.map(({ key, value }) => `${key}\n${value}`);
    const added = pick(lines) + pick(noise);
    const alike = (all) => all?.map((entry) => entry.replaceAll("\r", " "));
    assert.deepEqual(
      alike(listed(withSettings(text, new Map([['z.a"\\.b', [added]]])))),
      alike([...entries, `z.a"\\.b\n${added}`]),
      JSON.stringify(text),
    );
  }
  assert.ok(whole > 30, `${whole}`);
}, { runtimes: ["binary"] });
