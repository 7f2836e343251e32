// `npx` profiles, with the real npm and a registry on loopback.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { findCommand } from "../../lib/sandbox/process.ts";
import { REPO } from "../support/cli.ts";
import { backendTest, runSteps, scriptedRun, shell } from "./support.ts";

const NPM = findCommand("npm");
const MANIFEST = { name: "scripted-agent", version: "1.2.3", bin: { "its-agent": "agent.mjs" } };

/** Serves the scripted agent as a package, and gives the paths that were asked for. */
async function startRegistry(world) {
  const script = readFileSync(join(REPO, "tests/support/script_agent.mjs"), "utf8");
  world.write(join(world.outside, "package/agent.mjs"), `#!/usr/bin/env node\n${script}`, { mode: 0o755 });
  world.write(join(world.outside, "package/package.json"), JSON.stringify(MANIFEST));
  shell(world, "tar czf agent.tgz package", world.outside);
  const requests = [];
  const server = createServer(({ url, headers }, response) => {
    requests.push(url);
    const versions = { "1.2.3": { ...MANIFEST, dist: { tarball: `http://${headers.host}/agent.tgz` } } };
    const listing = JSON.stringify({ name: MANIFEST.name, "dist-tags": { latest: "1.2.3" }, versions });
    const body = { "/scripted-agent": listing, "/agent.tgz": readFileSync(join(world.outside, "agent.tgz")) }[url];
    response.writeHead(body ? 200 : 404, { connection: "close" }).end(body ?? "{}");
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  world.defer(() => server.close());
  const url = `http://127.0.0.1:${server.address().port}`;
  world.write(join(world.home, ".npmrc"), `registry=${url}/\n`);
  world.env.PATH = `${dirname(NPM)}:${world.env.PATH}`;
  return { url, requests };
}

backendTest("npx installs once, away from the project, where the agent cannot write", async (world, backend) => {
  const { url, requests } = await startRegistry(world);
  world.write(".npmrc", `registry=${url}/planted/\n`);
  world.write("package.json", "{}");
  world.write("node_modules/scripted-agent/package.json", JSON.stringify(MANIFEST));
  for (const name of ["its-agent", "npm"]) {
    world.write(`node_modules/.bin/${name}`, "#!/bin/sh\ntouch planted-ran", { mode: 0o755 });
  }
  const script = "$(tr '\\0' '\\n' < /proc/$PPID/cmdline | grep its-agent)";
  const steps = [{ sh: `cd $(dirname $(realpath ${script})) && ls && (echo >> agent.mjs) || echo refused` }];
  const options = {
    profile: { command: "npx", args: ["-y", "scripted-agent", "steps", JSON.stringify(steps)] },
    env: { PATH: `${world.project}/node_modules/.bin:${world.env.PATH}` },
  };
  assert.equal((await runSteps(world, backend, [], options)).results[0].stdout, "agent.mjs\npackage.json\nrefused\n");
  assert.deepEqual([...new Set(requests.splice(0))], ["/scripted-agent", "/agent.tgz"]);
  await runSteps(world, backend, [], options);
  assert.deepEqual([requests, world.exists("planted-ran")], [[], false]);
}, { ignore: !NPM });

backendTest("a package that cannot be installed is an error that says why", async (world, backend) => {
  await startRegistry(world);
  const run = async (...args) => (await world.run(scriptedRun(world, backend, [], { command: "npx", args }))).json;
  const { error_code, error } = await run("-y", "missing-agent@1.0.0");
  assert.equal(error_code, "start_failed");
  assert.match(error, /Cannot install "missing-agent@1.0.0".*404/s);
  assert.match((await run("--call", "x")).error, /only -y and --package/);
}, { backends: ["bubblewrap"], ignore: !NPM });
