// The user's other worktrees are out of sight, which git must not take for gone.
import assert from "node:assert/strict";
import { until } from "../support/cli.ts";
import { backendTest, makeRepository, runSteps, scriptedRun, shell } from "./support.ts";

function layOut(world) {
  makeRepository(world);
  world.write("sub/file", "first\n");
  shell(
    world,
    `git add sub; git commit -qm sub; git worktree add -q ../w; git worktree add -q ../w2
    cd ../w2; echo staged > staged; git add staged`,
  );
}

backendTest("prune and gc leave the other worktrees whole", async (world, backend) => {
  layOut(world);
  const sh = "git worktree prune 2>/dev/null; git gc -q 2>&1 && git commit -qm work --allow-empty && echo worked";
  for (const cwd of [".", "sub", "../w", "../w/sub"]) {
    const { results, denied } = await runSteps(world, backend, [{ sh }], { flags: ["--cwd", cwd] });
    assert.deepEqual([results[0].stdout, denied], ["worked\n", []], cwd);
    const check = "git worktree prune -nv 2>&1; git -C ../w2 status -s; test -s .git/worktrees/w2/logs/HEAD";
    assert.equal(shell(world, check), "A  staged\n", cwd);
  }
});

backendTest("the user's work in them stays, and the agent can use one in its roots", async (world, backend) => {
  layOut(world);
  shell(world, "git worktree add -q inner");
  const steps = [{ sh: "git -C inner commit -qm inner --allow-empty; touch begun" }, { until: "go" }];
  const { done } = world.start(scriptedRun(world, backend, steps));
  await until(() => world.exists("begun"));
  shell(world, "git -C ../w2 commit -qm mine; git worktree remove ../w; touch go");
  assert.deepEqual((await done).json.denied, []);
  const check = "git -C ../w2 status -s; git log -1 --format=%s w2; git log -1 --format=%s inner --; ls .git/worktrees";
  assert.equal(shell(world, check), "mine\ninner\ninner\nw2\n");
});
