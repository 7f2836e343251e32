// What cannot be reached through the command on this machine: Landlock on older kernels, and Seatbelt.
import assert from "node:assert/strict";
import { join } from "node:path";
import { isInside } from "../../lib/base/paths.ts";
import { landlockBackend } from "../../lib/sandbox/backends/landlock.ts";
import { seatbeltProfile } from "../../lib/sandbox/backends/seatbelt_profile.ts";
import { trace } from "../../lib/sandbox/links.ts";
import { outputOf } from "../../lib/sandbox/process.ts";
import { SYSTEM_FOLDERS } from "../../lib/sandbox/readable.ts";
import { BUN, until } from "../support/cli.ts";
import { backendTest } from "./support.ts";

const NOTHING = {
  roots: [],
  readable: [],
  writable: [],
  hidden: [],
  listable: [],
  sockets: [],
  protected: [],
  sealed: [],
  links: [],
};

backendTest("the first version of Landlock keeps sockets and truncation out too", async (world) => {
  const [file, socket] = [world.write(join(world.outside, "file"), "kept"), join(world.outside, "service.sock")];
  const serve = `Bun.serve({ unix: "${socket}", fetch: () => new Response("reached") }); console.log("up")`;
  const { output } = world.start(["-e", serve], { command: [BUN] });
  await until(() => output.stdout);
  const readable = [world.outside, BUN, ...SYSTEM_FOLDERS.map((path) => trace(path).real)];
  const { start } = landlockBackend(1).enforce({ ...NOTHING, cwd: world.project, readable, writable: [world.project] });
  const truncations = [`truncateSync("${file}")`, `openSync("${file}", fs.constants.O_TRUNC)`];
  const line = [
    "echo old > own; echo new > own; cat own",
    `curl -s --unix-socket ${socket} http://localhost/`,
    ...truncations.map((call) => `${BUN} -e 'try { fs.${call} } catch (error) { console.log(error.code) }'`),
    "chmod u+s own 2>&- || echo no-setuid",
  ].join("; ");
  const child = await start({ command: "/bin/sh", args: ["-c", line], cwd: world.project, env: world.env });
  assert.equal((await outputOf(child)).output, "new\nEACCES\nEACCES\nno-setuid");
  assert.equal(world.read(file), "kept");
}, { runtimes: ["deno"], backends: ["landlock"] });

/** Reads the profile's rules on paths as Seatbelt is documented to: the last that matches decides. */
function allows(profile, operation, path) {
  const verdicts = profile.split("\n").flatMap((rule) => {
    const [, verdict, operations] = rule.match(/^\((allow|deny) ([^()]*)/) ?? [];
    const isNamed = operations?.trim().split(" ").some((name) => operation.startsWith(name.replace("*", "")));
    const matches = [...rule.matchAll(/\((subpath|literal) ("(?:[^"\\]|\\.)*")\)/g)]
      .some(([, kind, text]) => kind === "literal" ? path === JSON.parse(text) : isInside(path, JSON.parse(text)));
    return isNamed && matches ? [verdict] : [];
  });
  return verdicts.at(-1) === "allow";
}

Deno.test("the Seatbelt profile denies by default, and follows the layout", () => {
  const project = '/Users/u/a "b") (allow default) \\';
  const profile = seatbeltProfile({
    ...NOTHING,
    cwd: project,
    readable: ["/usr", project, `${project}/.morph/skills/one`],
    writable: [project],
    hidden: [`${project}/.morph`],
    sockets: [`${project}/agent.sock`],
    protected: [`${project}/.git/hooks`],
    sealed: [`${project}/cache`],
  });
  assert.match(profile, /^\(version 1\)\n\(deny default\)\n/);
  assert.doesNotMatch(profile.replace(/"(?:[^"\\]|\\.)*"/g, ""), /allow default|["\\]/);
  assert.match(profile, /cfprefsd\.agent.*cfprefsd\.daemon[^]*shm-read\* \(ipc-posix-name-prefix "apple\.cfprefs\."/);
  assert.doesNotMatch(profile, /SecurityServer/);
  const cases = [
    ["file-read-data", "/usr/bin/git", true],
    ["file-write-data", "/usr/bin/git", false],
    ["file-read-data", "/Users/u/.ssh/id_decoy", false],
    ["file-read-data", "/dev/tty", false],
    ["network-outbound", "/var/run/docker.sock", false],
    ...[
      ["file-write-create", "src/new", true],
      ["file-write-create", ".git/objects/new", true],
      ["file-read-data", ".git/hooks/pre-commit", true],
      ["file-write-create", ".git/hooks/pre-commit", false],
      ["file-write-unlink", ".git", false],
      ["file-write-create", "cache/agent", false],
      ["file-read-data", ".morph/config.yaml", false],
      ["file-read-data", ".morph/skills/one/SKILL.md", true],
      ["file-write-data", ".morph/skills/one/SKILL.md", false],
      ["network-outbound", "own.sock", true],
      ["network-outbound", "agent.sock", false],
    ].map(([operation, path, isAllowed]) => [operation, `${project}/${path}`, isAllowed]),
  ];
  assert.deepEqual(cases.map(([operation, path]) => [operation, path, allows(profile, operation, path)]), cases);
});
