import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { REPO } from "./support/cli.ts";
import { realAgentTest } from "./support/real_agents.ts";

const DENO = `npx -y deno@${Deno.version.deno}`;
const read = (path) => readFileSync(join(REPO, path), "utf8");

realAgentTest("the README's commands work in a copy of the checkout", async (world, { model }) => {
  for (const name of ["README.md", "deno.json", "deno.lock", "package.json", "main.ts", "lib", "examples", "scripts"]) {
    cpSync(join(REPO, name), join(world.project, name), { recursive: true });
  }
  // The tests have no network, so what would be fetched is taken from this checkout.
  execFileSync("cp", ["-a", join(REPO, "node_modules"), world.project]);
  symlinkSync(Deno.execPath(), join(world.outside, "deno"));
  world.env.PATH = [join(world.home, ".local/bin"), world.outside, world.env.PATH].join(delimiter);
  model.follow(() => ({ say: "Scripted answer" }));

  const lines = [...read("README.md").matchAll(/```sh\n([^]*?)\n```/g)].flatMap(([, block]) =>
    block.split(/(?<!\\)\n/)
  );
  const testLine = `${DENO} task test`;
  assert.ok(lines.includes(testLine) && read(".ci/run").includes(testLine));
  for (const line of lines.filter((line) => line !== testLine)) {
    const { code, stdout, stderr } = await world.run([], {
      command: ["sh", world.write("../line.sh", line.replace(DENO, "deno"))],
    });
    assert.equal(code, 0, `${line}\n${stdout}${stderr}`);
    if (line.includes("acp spawn")) assert.match(stdout, /Scripted answer/);
    if (line.includes("task example")) assert.match(JSON.parse(stdout).output, /scripted example.*# mistermorph/);
  }
}, { agents: ["claude"] });

Deno.test("every link between the pages leads to a page and a heading", () => {
  const pages = ["README.md", "CHANGELOG.md", ...readdirSync(join(REPO, "docs")).map((name) => `docs/${name}`)];
  const anchorOf = (heading) => heading.toLowerCase().replaceAll(/[^\w -]/g, "").trim().replaceAll(" ", "-");
  const broken = pages.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].filter(([, file, anchor]) => {
      const target = file ? join(dirname(page), file) : page;
      if (!existsSync(join(REPO, target))) return true;
      return anchor && !read(target).match(/^#+ .*/gm).map(anchorOf).includes(anchor);
    }).map(([link]) => `${page}: ${link}`)
  );
  assert.deepEqual(broken, []);
});
