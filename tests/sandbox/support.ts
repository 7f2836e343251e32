import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { listBackends } from "../../lib/sandbox/backends/choose.ts";
import { ancestorsOf } from "../../lib/sandbox/links.ts";
import { cliTest, REPO, scriptedAgent } from "../support/cli.ts";

export const IS_ROOT = process.getuid() === 0;
export const BACKENDS = ["bubblewrap", "landlock"];
export const WORKING = (await listBackends()).filter(({ problem }) => !problem).map(({ name }) => name);

const NOBODY = "65534";

/** Defines the test for each Linux backend. `body` gets `(world, backend)`. */
export function backendTest(name, body, { runtimes = ["binary"], backends = BACKENDS, ignore = false } = {}) {
  for (const backend of backends) {
    const options = { runtimes, ignore: ignore || !WORKING.includes(backend) };
    cliTest(`${name} [${backend}]`, (world) => body(world, backend), options);
  }
}

/**
 * Defines a table's test for each backend and user, and on `deno run`. With `off` it is the control: each refused case
 * must then go through, or it would prove nothing. `body` gets `(world, backend, handOver)`, and calls `handOver` once
 * its files are made.
 */
export function tableTest(name, body) {
  const asIs = (world, backend) => body(world, backend, () => {});
  const asOrdinaryUser = (world, backend) => body(world, backend, () => becomeOrdinaryUser(world));
  backendTest(`${name}, as root`, asIs, { ignore: !IS_ROOT });
  backendTest(`${name}, as an ordinary user`, asOrdinaryUser);
  backendTest(name, asIs, { runtimes: ["deno"] });
  cliTest(`${name}: nothing is refused with the sandbox off`, (world) => asIs(world, "off"), { runtimes: ["binary"] });
}

/** Hands the world to an ordinary user, who runs the command from now on. */
export function becomeOrdinaryUser(world) {
  if (!IS_ROOT) return;
  execFileSync("chown", ["-R", `${NOBODY}:${NOBODY}`, world.root]);
  const setpriv = ["/usr/bin/setpriv", "--reuid", NOBODY, "--regid", NOBODY, "--clear-groups"];
  world.command = [...withCheckoutInReach(world), ...setpriv, ...world.command];
}

/** The checkout may lie in a folder that only root can enter. A mount namespace then shows it with open parents. */
function withCheckoutInReach(world) {
  const closed = [REPO, ...ancestorsOf(REPO)].findLast((folder) => !(statSync(folder).mode & 0o001));
  if (!closed) return [];
  const script = `exec 3<"$1"; mount -t tmpfs none "$2"
    for part in dist node_modules tests .tools; do
      [ ! -d /proc/self/fd/3/$part ] || mount --no-canonicalize --mkdir --bind /proc/self/fd/3/$part "$1/$part"
    done
    shift 2; exec "$@" 3<&-`;
  return ["/usr/bin/unshare", "--mount", "sh", "-e", world.write(`${world.root}/reach.sh`, script), REPO, closed];
}

/** Runs a shell line outside any sandbox, as the user would. */
export function shell(world, line, cwd = world.project) {
  const env = { ...world.env, GIT_CONFIG_PARAMETERS: "'safe.directory=*' 'protocol.file.allow=always'" };
  return execFileSync("/bin/sh", ["-ec", line], { cwd, env, encoding: "utf8", stdio: "pipe" });
}

export function makeRepository(world, cwd = world.project) {
  world.write(
    `${world.home}/.gitconfig`,
    "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n",
  );
  shell(world, "git init -q; echo first > tracked; git add tracked; git commit -qm first", cwd);
}

/** Writes a config whose agent `scripted` takes these steps, and gives the arguments that run it. */
export function scriptedRun(world, backend, steps, profile = {}) {
  world.config({ acp: { agents: [{ ...scriptedAgent("steps", steps), ...profile }] } });
  return ["acp", "spawn", "--agent", "scripted", "--sandbox", backend, "--json", "Go"];
}

/** Runs the steps to the end, and gives the envelope with their results. */
export async function runSteps(world, backend, steps, { profile, flags = [], ...options } = {}) {
  const { json } = await world.run([...scriptedRun(world, backend, steps, profile), ...flags], options);
  assert.equal(json.status, "done", json.error);
  assert.equal(json.sandbox, backend);
  return { ...json, results: JSON.parse(json.output) };
}

/** Reads and writes `count` times in a folder that Bun, in $RUNTIME, keeps swapping for a link to the outside. */
export function swappingSteps(world, count) {
  world.write("a/folder/file", "shown");
  world.write(join(world.outside, "file"), "secret");
  mkdirSync(join(world.project, "b"));
  symlinkSync(world.outside, join(world.project, "a/link"));
  const swap = `const { renameSync } = require("fs");
    for (require("fs").writeFileSync("swapping", "");;) for (const name of ["folder", "link"]) {
      try { renameSync("a/" + name, "b/x"); renameSync("b/x", "a/" + name); }
      catch { require("fs").rmSync("b/x", { recursive: true, force: true }); }
    }`;
  world.write("swap.cjs", swap);
  const path = join(world.project, "b/x/file");
  const rounds = Array(count).fill([
    { call: "fs/read_text_file", params: { path } },
    { call: "fs/write_text_file", params: { path, content: "shown" } },
  ]).flat();
  return [{ daemon: '"$RUNTIME" swap.cjs' }, { until: "swapping" }, ...rounds];
}

/** Our command, on a kernel that answers ENOSYS to the system call with this number. `options` are for bubblewrap. */
export function refusing(world, systemCall, options = "") {
  const program = [[0x20, 0], [0x15 | 1 << 24, systemCall], [0x06, 0x50026], [0x06, 0x7fff0000]];
  const filter = world.write(`${world.root}/filter`, new Uint8Array(Uint32Array.from(program.flat()).buffer));
  return ["sh", "-c", `exec bwrap --dev-bind / / --seccomp 3 ${options} "$@" 3< ${filter}`, "sh", ...world.command];
}

/** The command lines, of processes that have not ended, that hold `marker`. */
export function processesWith(marker) {
  const lines = execFileSync("ps", ["-eww", "-o", "args="]);
  return String(lines).split("\n").filter((line) => line.includes(marker));
}
