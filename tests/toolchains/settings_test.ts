// What the user's settings and links bring along, and what they must not. Every secret here is a decoy.
import assert from "node:assert/strict";
import { join } from "node:path";
import { backendTest, shell } from "../sandbox/support.ts";
import { SYSTEM_PATH } from "../support/cli.ts";
import { SECRET } from "./support.ts";

const exec = (world, backend, line) => world.run(["acp", "exec", "--sandbox", backend, "--", "bash", "-c", line]);
const inHome = (world, file, text, mode) => world.write(join(world.home, file), text, { mode });

backendTest("npm's cache is left out when a registry's address holds a secret", async (world, backend) => {
  world.write("package.json", "{}");
  inHome(world, ".npm/_cacache/index-v5/entry", "noted");
  const look = async (settings) => {
    inHome(world, ".npmrc", settings);
    const { stdout, stderr } = await exec(world, backend, "cat ~/.npm/_cacache/index-v5/entry");
    assert.ok(!stderr.includes(SECRET));
    return [stdout, /is left out/.test(stderr), stderr.includes("r.example/withheld/")];
  };
  const plain = `registry=http://r.example/\nproxy=http://u:${SECRET}@p.example\n//r.example/:_authToken=${SECRET}\n`;
  assert.deepEqual(await look(plain), ["noted", false, false]);
  assert.deepEqual(await look(`registry=http://u:${SECRET}@r.example/\n`), ["", true, false]);
  assert.deepEqual(await look(`registry=http://r.example/${"0a".repeat(20)}/\n`), ["", true, true]);
  world.env.NPM_CONFIG_REGISTRY = `http://u:${SECRET}@r.example/`;
  assert.deepEqual(await look(plain), ["", true, false]);
});

backendTest("a certificate is told by its content, however its path is written", async (world, backend) => {
  const certificate = "-----BEGIN CERTIFICATE-----\n";
  for (const name of ["a.pem", "b", "c d"]) inHome(world, `certs/${name}`, `${certificate}shown\n`);
  inHome(world, "certs/key.pem", `${certificate}-----BEGIN PRIVATE KEY-----\n${SECRET}\n`);
  inHome(world, "certs/notes", `ca="${certificate}${SECRET}\n`);
  inHome(
    world,
    ".npmrc",
    "cafile=~/certs/a.pem\nb=${HOME}/certs/b\nc=~/certs/c d\nd=~/certs/key.pem\ne=~/certs/notes\n",
  );
  const { stdout } = await exec(world, backend, "cd ~/certs; cat a.pem b 'c d' key.pem notes | grep -v BEGIN");
  assert.equal(stdout, "shown\n".repeat(3));
});

backendTest("a version file may be the user's link, but not the checkout's", async (world, backend) => {
  inHome(world, "dotfiles/versions", "nodejs 26\n");
  inHome(world, "notes", SECRET);
  shell(world, "ln -s dotfiles/versions ~/.tool-versions; git init -q; mkdir sub; ln -s ~/notes .nvmrc");
  world.project = join(world.project, "sub");
  assert.equal((await exec(world, backend, "cat ~/.tool-versions ~/notes")).stdout, "nodejs 26\n");
});

backendTest("a linked script sources its siblings, unless they hold a secret", async (world, backend) => {
  const script = '#!/bin/bash\nhere=$(dirname "$(readlink -f "$0")")\nsource "$here/lib.sh"\n. "$here/env.sh"\ngreet\n';
  inHome(world, "tools/hello", script, 0o755);
  inHome(world, "tools/lib.sh", "greet() { echo hello; }\n");
  inHome(world, "tools/env.sh", `export API_TOKEN=${SECRET}\n`);
  inHome(world, "tools/other.sh", "echo other\n");
  shell(world, "mkdir ~/bin; ln -s ~/tools/hello ~/bin");
  world.env.PATH = `${world.home}/bin:${SYSTEM_PATH}`;
  assert.equal((await exec(world, backend, "hello; cat ~/tools/{env,other}.sh")).stdout, "hello\n");
});
