// The checkout around the working folder has no say in what is readable. Every secret here is a decoy.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { backendTest, makeRepository, runSteps, shell } from "../sandbox/support.ts";
import { SYSTEM_PATH } from "../support/cli.ts";
import { SECRET, toolFolder } from "./support.ts";

const PYTHON = join(toolFolder("conda"), "python3");

const PLACES = {
  "a subfolder": (world) => ({ cwd: join(world.project, "sub") }),
  "a nested checkout": (world) => (shell(world, "git init -q sub"), { cwd: join(world.project, "sub") }),
  "a copy": () => ({ flags: ["--worktree"] }),
};

for (const [name, enter] of Object.entries(PLACES)) {
  backendTest(`from ${name}, the checkout's links open nothing, and its environment runs`, async (world, backend) => {
    for (const file of [".ssh/id", "s.sh", "keys/id"]) world.write(join(world.home, file), SECRET, { mode: 0o755 });
    makeRepository(world);
    shell(
      world,
      `mkdir bin sub; touch sub/file; ln -s ~/.ssh lib; ln -s ~/s.sh bin/x; git add .; git commit -qm links
      ${PYTHON} -m venv --without-pip .venv; rm -rf .venv/include; ln -s ~/keys .venv/include
      echo 'print("installed")' > "$(echo .venv/lib/*/site-packages)/mine.py"`,
    );
    const environment = join(world.project, ".venv");
    world.env.PATH = `${environment}/bin:${world.project}/bin:${SYSTEM_PATH}`;
    world.env.VIRTUAL_ENV = environment;
    const steps = [{ sh: "cat ~/.ssh/id ~/s.sh ~/keys/id" }, { sh: "python -B -m mine" }];
    const { results } = await runSteps(world, backend, steps, enter(world));
    assert.deepEqual(results.map(({ stdout }) => stdout), ["", "installed\n"]);
  }, { ignore: !existsSync(PYTHON) });
}

backendTest("a checkout that holds HOME leaves the user's own links trusted", async (world, backend) => {
  world.project = join(world.write(join(world.home, "project/README"), ""), "..");
  world.write("../dotfiles/mine", "#!/bin/sh\necho mine", { mode: 0o755 });
  shell(world, "git init -q; mkdir bin; ln -s ~/dotfiles/mine bin", world.home);
  world.env.PATH = `${world.home}/bin:${SYSTEM_PATH}`;
  assert.equal((await world.run(["acp", "exec", "--sandbox", backend, "--", "sh", "-c", "mine"])).stdout, "mine\n");
});
