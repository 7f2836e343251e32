// The file system of the distroless image, entered as a container engine would: no root, no user namespaces.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { WORKING } from "../sandbox/support.ts";
import { BINARY, BUN, cliTest, REPO } from "../support/cli.ts";

const OPTIONS = { runtimes: ["binary"], ignore: !WORKING.includes("bubblewrap") || !WORKING.includes("landlock") };

/** The agent is all that the image lacks, so it is mounted as a user's would be. */
function enterImage(world) {
  const image = join(world.root, "image");
  execFileSync("sh", [join(REPO, "packaging/rootfs.sh"), BINARY, image]);
  const programs = readdirSync(image, { recursive: true }).filter((path) => /(^|\/)s?bin\/./.test(path));
  assert.deepEqual(programs, ["usr/local/bin/mistermorph"]);
  world.command = [
    ...["bwrap", "--unshare-user", "--uid", "65532", "--gid", "65532", "--disable-userns", "--unshare-pid"],
    ...["--bind", image, "/", "--proc", "/proc", "--dev", "/dev", "--chdir", "/work", "--clearenv"],
    ...["--bind", world.project, "/work", "--bind", world.home, "/home/nonroot"],
    ...["--ro-bind", BUN, "/agent/bun", "--ro-bind", join(REPO, "tests/support/script_agent.mjs"), "/agent/agent.mjs"],
    ...["--setenv", "HOME", "/home/nonroot", "--setenv", "PATH", "/usr/local/bin", "/usr/local/bin/mistermorph"],
  ];
}

cliTest("the image installs the built-in skills, and confines an agent with Landlock", async (world) => {
  enterImage(world);
  assert.equal((await world.run(["skills", "install", "--yes", "--json"])).json.skills.length, 3);
  world.write("file", "shown");
  world.write(join(world.home, "decoy"), "decoy");
  const reads = ["/work/file", "/home/nonroot/.morph/skills/write-skill/SKILL.md", "/home/nonroot/decoy"].map(
    (path) => {
      const code =
        `try { console.log(fs.readFileSync("${path}", "utf8").slice(0, 9)) } catch (e) { console.log(e.code) }`;
      return { terminal: { command: "/agent/bun", args: ["-e", code] } };
    },
  );
  const args = ["/agent/agent.mjs", "steps", JSON.stringify(reads)];
  world.config({ acp: { agents: [{ name: "scripted", command: "/agent/bun", args }] } });
  const { json } = await world.run(["acp", "spawn", "--agent", "scripted", "--json", "Go"]);
  assert.deepEqual([json.error, json.sandbox], ["", "landlock"]);
  assert.deepEqual(JSON.parse(json.output).map(({ result }) => result.output), ["shown\n", "---\nname:\n", "EACCES\n"]);
}, OPTIONS);
