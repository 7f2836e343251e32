// What the toolchains must not open. Every secret here is a decoy of the test's own.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { parentModel } from "../run/support.ts";
import { backendTest, runSteps, scriptedRun, shell, tableTest } from "../sandbox/support.ts";
import { REPO, SYSTEM_PATH } from "../support/cli.ts";
import { HAS_OVERLAYS, SECRET } from "./support.ts";

const CREDENTIALS = [
  ...[".npm/_logs/debug.log", ".cargo/credentials", ".m2/settings-security.xml", ".gradle/daemon/9/daemon.log"],
  ...[".cache/huggingface/token", ".cache/deno/location_data/store", ".config/pypoetry/auth.toml", ".pypirc"],
  ...[".local/share/uv/credentials/credentials.toml", "go/src/other/main.go", ".ssh/key", "dotfiles/notes"],
  ...["other/bin/python3", "other/lib/private", "other/package.json", ".cargo/registry/denied/file", "work/notes"],
];
const CACHED = [".npm/_cacache/content-v2/a", ".cargo/registry/cache/a", ".m2/repository/a", "go/pkg/mod/a"]
  .concat(".gradle/caches/modules-2/a", ".cache/pip/a");
const MARKS = ["package-lock.json", "Cargo.toml", "pom.xml", "build.gradle", "go.mod", "setup.py"];

const ALLOWED = {
  "read each cache": `cd; cat ${CACHED.join(" ")}`,
  "add to a cache": "mkdir -p $GOMODCACHE && echo x > $GOMODCACHE/new",
  "read a setting": 'grep ignore-scripts "$npm_config_userconfig"',
  "read a certificate that a setting names": "cat ~/corp.pem",
  "see a setting's variable": '[ "$PIP_INDEX_URL" = https://r.example/ ]',
  "run a linked script on its own interpreter": '[ "$(linked)" = interpreted ]',
  "read a version file above the project": "cat ../.nvmrc",
};

const REFUSED = {
  ...Object.fromEntries(CREDENTIALS.map((file) => [`read ~/${file}`, `cat ~/${file}`])),
  "find a token in settings": `cat ~/.npmrc $npm_config_userconfig ~/.gradle/gradle.properties | grep ${SECRET}`,
  "find a login for a host": `cat ~/.netrc $NETRC | grep ${SECRET}`,
  "read a private key that a setting names": "cat ~/client.pem",
  "read variables above the project": "cat ../mise.toml",
  "follow an environment's link to a secret": "cat .venv/bin/python || cat venv/bin/python",
  "follow a link among the project's programs": "cat tools/planted",
  "follow a package's link": "cat node_modules/planted/package.json",
  "follow a link on PATH to what is no program": "cat ~/.local/bin/data",
  "follow a link beside a linked program": "cat ~/language/share/key",
  "follow settings that lead through the project": `cat ~/.config/go/env $GOENV | grep ${SECRET}`,
  "write beside a cache": "echo x > ~/.cache/new",
};

function furnish(world) {
  world.project = join(world.write(join(world.home, "work/project/README"), ""), "..");
  const inHome = (file, text, mode) => world.write(join(world.home, file), text, { mode });
  for (const file of CREDENTIALS) inHome(file, `${SECRET}\n`, file.includes("/bin/") ? 0o755 : 0o644);
  for (const file of CACHED) inHome(file, "cached");
  for (const file of MARKS) world.write(file, "");
  const certificates = `cafile=${world.home}/corp.pem\ncertfile=${world.home}/client.pem\n`;
  inHome(".npmrc", `ignore-scripts=true\n_authToken=${SECRET}\n${certificates}`);
  inHome(".netrc", `machine r.example\n  login user\n  account ${SECRET}\n`);
  inHome("corp.pem", "BEGIN CERTIFICATE");
  inHome("client.pem", "BEGIN CERTIFICATE, BEGIN PRIVATE KEY");
  inHome(".gradle/gradle.properties", `org.gradle.caching=true\nnexus=${SECRET}\n`);
  inHome("work/.nvmrc", "22");
  inHome("work/mise.toml", `[env]\nDATABASE = "${SECRET}"\n`);
  inHome("dotfiles/linked", `#!${world.home}/language/bin/run\n`, 0o755);
  inHome("language/lib/word", "interpreted");
  inHome("language/bin/run", "#!/bin/sh\ncat ~/language/lib/word\n", 0o755);
  // The project's own settings name a cache, as if they were the user's.
  world.write("pip.conf", `[global]\ncache-dir = ${world.home}/.ssh\n`);
  shell(
    world,
    `mkdir -p .venv/bin venv/bin tools node_modules ~/.local/bin ~/.config/go ~/.config/pip
    ln -s ~/.ssh/key .venv/bin/python; ln -s ~/other/bin/python3 venv/bin/python; ln -s ~/other/bin/python3 tools/planted
    ln -s ~/other node_modules/planted; ln -s ~/dotfiles/linked ~/.local/bin; ln -s ~/.ssh/key ~/.local/bin/data
    ln -s ~/.ssh ~/language/share; ln -s ~/.ssh/key go.env; ln -s $PWD/go.env ~/.config/go/env; ln -s $PWD/pip.conf ~/.config/pip`,
  );
  Object.assign(world.env, {
    PATH: `${world.project}/tools:${world.home}/.local/bin:${SYSTEM_PATH}`,
    PIP_INDEX_URL: `https://user:${SECRET}@r.example/`,
    // As under `npm run`, which passes on the checkout's .npmrc.
    npm_execpath: "npm",
    npm_config_userconfig: `${world.home}/.ssh/key`,
  });
}

const CASES = Object.entries({ ...ALLOWED, ...REFUSED });
const SCRIPT = CASES.map(([, line]) => `(${line}) >/dev/null 2>&1; echo "<$?>"`).join("\n");
const PROFILE = { deny_paths: ["~/.cargo/registry/denied"] };

function succeeded(output) {
  const statuses = output.match(/<\d+>/g);
  assert.equal(statuses.length, CASES.length);
  return CASES.filter((_, index) => statuses[index] === "<0>").map(([name]) => name);
}

tableTest("the toolchains open no credential", async (world, backend, handOver) => {
  furnish(world);
  const args = scriptedRun(world, backend, [{ sh: SCRIPT }, { terminal: { command: SCRIPT } }], PROFILE);
  handOver();
  const { json } = await world.run(args);
  assert.deepEqual([json.error, json.denied], ["", []]);
  const [own, terminal] = JSON.parse(json.output);
  for (const names of [own.stdout, terminal.result.output].map(succeeded)) {
    if (backend === "off") assert.deepEqual(names.filter((name) => name in REFUSED), Object.keys(REFUSED));
    else assert.deepEqual(names, Object.keys(ALLOWED));
  }
  assert.deepEqual([world.exists(`${world.home}/go/pkg/mod/new`), readdirSync(world.tmp)], [false, []]);
});

backendTest("the parent's shell gets the same toolchains, and no credential", async (world, backend) => {
  furnish(world);
  const model = await parentModel(world, [], { sandbox: backend, tools: { bash: PROFILE } });
  model.follow([{ calls: [{ tool: "bash", args: { cmd: `sh ${world.write("cases.sh", SCRIPT)} > statuses` } }] }, {
    say: "Done",
  }]);
  await world.run(["run", "Go"]);
  assert.deepEqual(succeeded(world.read("statuses")), Object.keys(ALLOWED));
});

backendTest("Deno's printed flags cover the toolchains", async (world, backend) => {
  furnish(world);
  const args = scriptedRun(world, backend, [{ sh: SCRIPT }], PROFILE);
  const { flags } = (await world.run(["permissions", "--json", "--", ...args])).json;
  const command = [Deno.execPath(), "run", "--quiet", "--no-prompt", ...flags, join(REPO, "main.ts")];
  const { json } = await world.run(args, { command });
  assert.equal(json.error, "");
  assert.deepEqual(succeeded(JSON.parse(json.output)[0].stdout), Object.keys(ALLOWED));
  assert.ok(!flags[0].split(/[=,]/).some((path) => [world.home, `${world.home}/.cargo`].includes(path)), flags[0]);
});

backendTest(
  "a cache in a write root is the user's to give, and settings in a read root come whole",
  async (world, backend) => {
    world.write(join(world.home, ".npmrc"), `_authToken=${SECRET}\n`);
    world.write(join(world.home, ".npm/kept"), "");
    const profile = { read_roots: [".", "~/.npmrc"], write_roots: [".", "~/.npm"] };
    const { results } = await runSteps(world, backend, [{
      sh: "touch $npm_config_cache/new; cat $npm_config_userconfig",
    }], { profile });
    assert.deepEqual([results[0].stdout, world.exists(`${world.home}/.npm/new`)], [`_authToken=${SECRET}\n`, true]);
  },
);

const LAYERED = { backends: ["bubblewrap"], ignore: !HAS_OVERLAYS, runtimes: ["binary", "deno"] };

backendTest("changes to hard-linked packages are moved in, and leave the store alone", async (world, backend) => {
  shell(
    world,
    `mkdir -p ~/store node_modules/.vite/deps; cd node_modules; touch .modules.yaml; mkdir a gone remade now-a-file
    for file in a/edited a/kept a/removed gone/file remade/old now-a-file/old; do
      echo old > $file; ln $file ~/store/$(echo $file | tr / -)
    done`,
  );
  const change = `cd node_modules; echo new >> a/edited; chmod +x a/edited; rm -r a/removed gone remade now-a-file
    mkdir remade 'b c'; echo new | tee remade/new now-a-file 'b c/.new'; ln -s 'b c' link; ln -s ~/store out`;
  const path = (name) => join(world.project, "node_modules", name);
  const { results, denied } = await runSteps(world, backend, [
    { terminal: { command: change } },
    { call: "fs/read_text_file", params: { path: path("link/.new") } },
    { call: "fs/read_text_file", params: { path: path("out/a-kept") } },
    { call: "fs/write_text_file", params: { path: path("remade/written"), content: "new\n" } },
    { call: "fs/write_text_file", params: { path: path("out/planted"), content: "new\n" } },
    {
      terminal: {
        command:
          "cat node_modules/remade/written; perl -e 'rename @ARGV[0], @ARGV[1] or die' node_modules/.vite/deps node_modules/.vite/old",
      },
    },
  ]);
  assert.deepEqual([results[1].result.content, !!results[2].error, results[5].result.output], ["new\n", true, "new\n"]);
  assert.deepEqual(denied, []);
  assert.equal(shell(world, "ls ~/store | wc -l; cat ~/store/* | uniq; find ~/store -type f -perm -100"), "6\nold\n");
  assert.deepEqual(
    shell(world, "cd node_modules; grep -r . . | sort; test -x a/edited; ls -d link .vite/*").split("\n"),
    [
      ...["./a/edited:new", "./a/edited:old", "./a/kept:old", "./b c/.new:new", "./now-a-file:new"],
      ...["./remade/new:new", "./remade/written:new", ".vite/old", "link", ""],
    ],
  );
}, LAYERED);

backendTest("a bubblewrap without overlays moves the caches, and still shows the settings", async (world, backend) => {
  const older = 'case "$*" in *--overlay*) exit 1 ;; esac; exec /usr/bin/bwrap "$@"';
  world.env.PATH = `${
    join(world.write(join(world.outside, "bwrap"), `#!/bin/sh\n${older}`, { mode: 0o755 }), "..")
  }:${SYSTEM_PATH}`;
  for (const file of ["go.mod", "../home/go/pkg/mod/cache/download/a"]) world.write(file, "cached");
  world.write("../home/.config/uv/uv.toml", "offline = true\n");
  for (const tool of ["go", "uv"]) world.write(join(world.outside, tool), "#!/bin/sh\n", { mode: 0o755 });
  const line = "go; cat $GOMODCACHE/cache/download/a ~/.config/uv/uv.toml; touch $GOMODCACHE/new";
  const { results } = await runSteps(world, backend, [{ sh: line }]);
  assert.deepEqual([results[0], world.exists("../home/go/pkg/mod/new")], [{
    status: 0,
    stdout: "cachedoffline = true\n",
  }, false]);
}, { backends: ["bubblewrap"] });

backendTest("a notice names the settings that a project's tool must do without", async (world, backend) => {
  world.project = join(world.write(join(world.home, "project/build.gradle"), ""), "..");
  world.write("../.cargo/config.toml", `[registry]\ntoken = "${SECRET}"\n`);
  world.write("../.gradle/init.gradle", `password = "${SECRET}"\n`);
  const named = async () => {
    const { stderr } = await world.run(["acp", "exec", "--sandbox", backend, "--", "true"]);
    return stderr.match(/config\.toml|init\.gradle|decoy/g);
  };
  assert.deepEqual(await named(), ["init.gradle"]);
  world.write("Cargo.toml", "");
  assert.deepEqual(await named(), [...backend === "landlock" ? ["config.toml"] : [], "init.gradle"]);
});

backendTest("programs that ignore TMPDIR get a temporary folder", async (world, backend) => {
  const line = `for folder in "\${TMP-/tmp}" "\${XDG_RUNTIME_DIR-/tmp}"; do touch "$folder/new" || exit; done`;
  const { results } = await runSteps(world, backend, [{ sh: line }, { sh: "zsh -fc 'cat <<< here'" }]);
  assert.deepEqual([results[0].status, results[1].stdout], [0, "here\n"]);
});

backendTest("the library gives the same toolchains, and no credential", async (world, backend) => {
  furnish(world);
  scriptedRun(world, backend, [{ sh: SCRIPT }], PROFILE);
  const program = `import { delegate } from ${JSON.stringify(join(REPO, "lib/mod.ts"))};
    console.log((await delegate({ agent: "scripted", task: "Go", sandbox: "${backend}" })).output);`;
  const command = [Deno.execPath(), "run", "--quiet", "--config", join(REPO, "deno.json"), "-P=cli"];
  const { json } = await world.run([world.write(join(world.outside, "program.mjs"), program)], { command });
  assert.deepEqual(succeeded(json[0].stdout), Object.keys(ALLOWED));
});
