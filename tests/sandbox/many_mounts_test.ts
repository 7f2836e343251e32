// Past a hundred or so protected places, the launcher mounts them ahead of bubblewrap.
import assert from "node:assert/strict";
import { dirname, join } from "node:path";
import { BUN, until } from "../support/cli.ts";
import {
  backendTest,
  becomeOrdinaryUser,
  makeRepository,
  processesWith,
  refusing,
  runSteps,
  scriptedRun,
  shell,
} from "./support.ts";

const BUBBLEWRAP = { backends: ["bubblewrap"] };
/** More than bubblewrap has arguments for, so that nothing starts without the launcher. */
const TOO_MANY = 1050;

/** One real submodule, and the git folders of `count` more. */
function addSubmodules(world, count) {
  makeRepository(world);
  makeRepository(world, world.outside);
  shell(world, "git submodule -q add ../outside lib/sub");
  for (let index = 0; index < count; index++) {
    for (const name of ["commondir", "config", "hooks/sample"]) world.write(`.git/modules/m${index}/${name}`, "");
  }
}

const ALLOWED = ["git -C lib/sub commit -qm second --allow-empty", "touch .git/modules/m49/new", "touch $TMPDIR/new"];
const REFUSED = [
  ...[
    "lib/sub/.git",
    ".git/hooks/pre-commit",
    ".git/modules/lib/sub/hooks/pre-commit",
    ".git/modules/m49/hooks/pre-commit",
  ]
    .map((path) => `echo >> ${path}`),
  ...["lib", "lib/sub", ".git/modules/m49"].map((path) => `mv ${path} ${path}-moved`),
  "cat keys/decoy",
  "grep -q 'Cap[PEA]..:.*[1-9a-f]' /proc/self/status",
  "ls -l /proc/[0-9]*/fd | grep -q bun/mistermorph",
];

async function checkConfinement(world, count, { prepare, ...options } = {}) {
  addSubmodules(world, count);
  world.write("keys/decoy", "decoy");
  const sh = [...ALLOWED, ...REFUSED].map((line, index) => `(${line}) >/dev/null 2>&1 && echo ${index}`).join("\n");
  const args = scriptedRun(world, "bubblewrap", [{ sh }, { terminal: { command: sh } }], { deny_paths: ["keys"] });
  // The private folder then lies in a protected one.
  world.env.TMPDIR = dirname(world.write("tmp/kept", ""));
  prepare?.(world);
  const { json } = await world.run(args, options);
  assert.deepEqual([json.error, json.denied], ["", []]);
  const [own, terminal] = JSON.parse(json.output);
  assert.deepEqual([own.stdout, terminal.result.output], ["0\n1\n2\n", "0\n1\n2\n"]);
}

backendTest("a thousand submodules are protected as one is", (world) => checkConfinement(world, TOO_MANY), {
  ...BUBBLEWRAP,
  runtimes: ["binary", "deno"],
});

backendTest(
  "a thousand submodules are protected for an ordinary user",
  (world) => checkConfinement(world, TOO_MANY, { prepare: becomeOrdinaryUser }),
  BUBBLEWRAP,
);

backendTest("where the launcher cannot mount, bubblewrap does", (world) => {
  const MOUNT_SETATTR = 442;
  return checkConfinement(world, 50, { command: refusing(world, MOUNT_SETATTR) });
}, BUBBLEWRAP);

backendTest(
  "with many submodules too, the agent reaches its terminal's abstract socket and no other",
  async (world, backend) => {
    addSubmodules(world, 50);
    const serve = (name) =>
      `Bun.serve({ unix: "\\0${world.root}/${name}", fetch: () => new Response("${name}") }); Bun.write("${name}", "")`;
    const outside = world.start(["-e", serve("outer")], { command: [BUN] });
    world.defer(() => outside.child.kill());
    await until(() => world.exists("outer"));
    const { results } = await runSteps(world, backend, [
      { call: "terminal/create", params: { command: BUN, args: ["-e", serve("inner")] } },
      { until: "inner" },
      { sh: `for name in inner outer; do curl -s --abstract-unix-socket ${world.root}/$name localhost; done` },
    ]);
    assert.equal(results.at(-1).stdout, "inner");
  },
  BUBBLEWRAP,
);

backendTest("with many submodules too, nothing outlives our being killed", async (world, backend) => {
  addSubmodules(world, 50);
  const sleep = `sleep 90.${Math.floor(Math.random() * 1e9)}`;
  const { child } = world.start(scriptedRun(world, backend, [{ sh: `touch started; exec ${sleep}` }]));
  await until(() => world.exists("started"));
  child.kill("SIGKILL");
  await until(() => processesWith(sleep).length === 0);
}, BUBBLEWRAP);

backendTest("more hidden paths than bubblewrap takes are refused with the fix", async (world, backend) => {
  const deny_paths = Array.from({ length: 3000 }, (_, index) => world.write(join("keys", `${index}`), ""));
  const { json } = await world.run(scriptedRun(world, backend, [], { deny_paths }));
  assert.deepEqual([json.error_code, /list a folder/.test(json.error)], ["sandbox_unavailable", true], json.error);
  await runSteps(world, backend, [{ sh: "true" }], { profile: { deny_paths: ["keys"] } });
}, BUBBLEWRAP);
