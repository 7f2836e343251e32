// Runs a table of commands in the user's shell, as the control, and then as the agent under each backend.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { BACKENDS, becomeOrdinaryUser, IS_ROOT, runSteps, shell, WORKING } from "../sandbox/support.ts";
import { REPO, SYSTEM_PATH, World } from "../support/cli.ts";

/** Every credential in a test's HOME has this in it. */
export const SECRET = "decoy-secret";

const FOLDERS = {
  conda: "conda/bin",
  slow: "slow/bin",
  node: "node/bin",
  ...Object.fromEntries(["pnpm", "yarn", "older"].map((name) => [name, `${name}/node_modules/.bin`])),
};

export const toolFolder = (name) => join(REPO, ".tools", FOLDERS[name]);

/** Bubblewrap has overlays from 0.11. Without them it does as Landlock does. */
export const HAS_OVERLAYS = /--overlay-src/.test(spawnSync("bwrap", ["--help"]).stdout ?? "");

/** Runs a script as the user, while this process goes on serving. */
export async function asUser(world, script) {
  const { code, stdout, stderr } = await world.run(["-ec", script], { command: [...world.asOwner ?? [], "/bin/sh"] });
  assert.equal(code, 0, `${script}\n${stdout}${stderr}`);
  return stdout;
}

/** Serves the files in `world.served` on loopback, at `world.registry`. */
async function startRegistry(world) {
  world.served = join(world.root, "served");
  const server = createServer((request, reply) => {
    const path = join(world.served, decodeURIComponent(new URL(request.url, "http://any").pathname));
    const file = [path, join(path, "index.html")].find((name) => existsSync(name) && statSync(name).isFile());
    const type = file?.endsWith(".html") ? "text/html" : "application/octet-stream";
    reply.writeHead(file ? 200 : 404, { "content-type": type }).end(file && readFileSync(file));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  world.defer(() => (server.closeAllConnections(), server.close()));
  world.registry = `http://127.0.0.1:${server.address().port}`;
}

function filesInHome(world) {
  const format = "-type d -printf '%p\\n' -o -printf '%p %s %m %T@ %l\\n'";
  return shell(
    world,
    `find . -path ./.morph -prune -o -path ./.cache/morph -prune -o -path ./project -prune -o ${format} | sort`,
    world.home,
  )
    .split("\n");
}

/**
 * `prepare` lays out HOME, the project and the registry. Then each of `commands` must succeed, in their order, outside
 * and under each backend; those in `layered` outside and with overlays; and `refused` outside alone. HOME must stay as
 * it was, no credential may be in reach, and `afterwards` must succeed for the user.
 */
export function toolchainTest(name, { tools = [], prepare, commands, layered = {}, refused = {}, afterwards }) {
  const ignore = Deno.build.os !== "linux" || !tools.every((tool) => existsSync(toolFolder(tool)));
  Deno.test({ name, ignore }, async (test) => {
    const world = new World("binary");
    try {
      world.project = join(world.write(join(world.home, "project/README"), ""), "..");
      world.env.PATH = [...tools.map(toolFolder), SYSTEM_PATH].join(":");
      // Or pnpm would keep its locks in the machine's /tmp.
      world.env.XDG_RUNTIME_DIR = world.tmp;
      await startRegistry(world);
      await prepare(world);
      shell(world, "cp -a home pristine", world.root);
      const reset = () => shell(world, "chmod -R u+w home; rm -rf home; cp -a pristine home", world.root);
      await test.step("in the user's shell", async () => {
        for (const line of Object.values({ ...commands, ...layered, ...refused })) await asUser(world, line);
      });
      const confined = async (backend, handOver) => {
        reset();
        handOver?.();
        const hasOverlays = backend === "bubblewrap" && HAS_OVERLAYS;
        await runConfined(world, backend, { ...commands, ...hasOverlays && layered }, refused);
        if (afterwards) await asUser(world, afterwards);
      };
      for (const backend of BACKENDS) {
        await test.step({ name: backend, ignore: !WORKING.includes(backend), fn: () => confined(backend) });
      }
      await test.step({
        name: "bubblewrap, as an ordinary user",
        ignore: !WORKING.includes("bubblewrap"),
        fn: () =>
          confined("bubblewrap", () => {
            world.config("");
            becomeOrdinaryUser(world);
            if (IS_ROOT) world.asOwner = world.command.slice(0, -1);
          }),
      });
    } finally {
      shell(world, "chmod -R u+w .", world.root);
      await world.dispose();
    }
  });
}

async function runConfined(world, backend, allowed, refused) {
  const credentials = shell(world, `grep -rls ${SECRET} "$HOME" || true`).split("\n").filter(Boolean);
  const search = `{ env; cat ${
    credentials.join(" ")
  } </dev/null; find "$TMPDIR/.." -maxdepth 9 -type f -size -9 -exec cat {} +; } 2>&- | grep -a ${SECRET}`;
  const cases = Object.entries({ ...allowed, ...refused, "find a credential": search });
  world.config("");
  const before = filesInHome(world);
  const steps = cases.map(([, line]) => ({ sh: `exec 2>&1; set -e; ${line}` }));
  steps.at(-1).sh = search;
  const { results, denied } = await runSteps(world, backend, steps);
  const wrong = cases.flatMap(([name], index) =>
    (results[index].status === 0) === name in allowed
      ? []
      : `${name}: exit ${results[index].status}\n${results[index].stdout}`
  );
  assert.equal(wrong.join("\n"), "");
  assert.deepEqual(denied, []);
  const after = filesInHome(world);
  assert.deepEqual([...new Set(after).symmetricDifference(new Set(before))], []);
}
