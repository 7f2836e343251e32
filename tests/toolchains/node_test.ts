import { realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { BUN } from "../support/cli.ts";
import { publishToNpm, withdraw } from "./registries.ts";
import { loads, npmrc, PNPM } from "./node.ts";
import { asUser, SECRET, toolchainTest, toolFolder } from "./support.ts";

toolchainTest("npm", {
  tools: ["node"],
  async prepare(world) {
    publishToNpm(world);
    npmrc(world, `prefix=${world.home}/.npm-global`);
    world.env.PATH = `${world.home}/.npm-global/bin:${
      dirname(realpathSync(join(toolFolder("node"), "node")))
    }:${world.env.PATH}`;
    Object.assign(world.env, { NPM_CONFIG_SAVE_EXACT: "true", NPM_CONFIG__AUTH: SECRET });
    world.write("../dev/tool/package.json", '{"name":"tool","version":"1.0.0","bin":"cli.js"}');
    world.write("../dev/tool/cli.js", '#!/usr/bin/env node\nconsole.log(require("./lib/word.js"))', { mode: 0o755 });
    world.write("../dev/tool/lib/word.js", 'module.exports = "linked"');
    world.write("../dev/tool/.env.production", SECRET);
    world.write("../dev/library/package.json", '{"name":"library","version":"1.0.0"}');
    world.write("../dev/library/index.js", 'module.exports = "library"');
    world.write("../.npm/_logs/debug.log", `argv --token ${SECRET}`);
    await asUser(
      world,
      "(cd ../dev/tool; npm link); (cd ../dev/library; npm link); npm install cached; npm link library",
    );
    withdraw(world, "npm/cached.tgz");
  },
  commands: {
    "load a library from npm link": loads("library"),
    "run a tool from npm link": '[ "$(tool)" = linked ]',
    "install from the cache": `npm ci --offline; ${loads("cached")}`,
    "add from the user's registry": `npm install fresh; ${loads("fresh")}`,
    "keep to ignore-scripts": "[ ! -e ran ]",
    "keep to a variable": `grep '"fresh": *"1.0.0"' package.json`,
  },
  layered: { "find the cache at its usual path": '[ "$(npm config get cache)" = ~/.npm ]' },
  refused: { "read the rest of a linked tool's project": "cat ~/dev/tool/.env.production" },
  afterwards: `npm ci; ${loads("fresh")}`,
});

toolchainTest("pnpm", { tools: ["pnpm", "node"], ...PNPM });

toolchainTest("pnpm, in a fresh project", {
  tools: ["pnpm", "node"],
  prepare: (world) => (publishToNpm(world), npmrc(world)),
  commands: { "add a package": `pnpm add fresh; ${loads("fresh")}`, "leave no store": "[ ! -e .pnpm-store ]" },
  afterwards: `pnpm add other; ${loads("fresh")}; ${loads("other")}`,
});

toolchainTest("bun", {
  tools: ["node"],
  async prepare(world) {
    publishToNpm(world);
    const registry = `registry = { url = "${world.registry}/npm/", token = "${SECRET}" }`;
    world.write("../.bunfig.toml", `[install]\n${registry}\n`);
    world.env.PATH = `${world.home}/.bun/bin:${world.env.PATH}`;
    await asUser(world, `mkdir -p ~/.bun/bin; ln -s ${BUN} ~/.bun/bin/bun; bun add cached`);
    withdraw(world, "npm/cached.tgz");
  },
  commands: { "add from the user's registry": `bun add fresh; ${loads("fresh")}; ${loads("cached")}` },
  layered: {
    "install from the cache": `rm -r node_modules/cached; bun install; ${loads("cached")}`,
    "edit a package": "echo // >> node_modules/cached/index.js",
  },
  afterwards: `bun add other; ${loads("fresh")}`,
});
