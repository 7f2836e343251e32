// What the tests of Node's package managers share.
import { publishToNpm, withdraw } from "./registries.ts";
import { asUser, SECRET } from "./support.ts";

export const loads = (name, node = "node") => `[ "$(${node} -p 'require("${name}")')" = ${name} ]`;

export function npmrc(world, ...more) {
  const lines = [
    `registry=${world.registry}/npm/`,
    `${world.registry.slice("http:".length)}/npm/:_authToken=${SECRET}`,
    ...["ignore-scripts=true", "audit=false", "update-notifier=false", "fetch-retries=0", ...more],
  ];
  world.write("../.npmrc", lines.map((line) => `${line}\n`).join(""));
  world.write("../.config/pnpm/auth.ini", `${lines[1]}\n`);
  world.write("../.config/pnpm/config.yaml", "ignoreScripts: true\nfetchRetries: 0\n");
}

export const PNPM = {
  async prepare(world) {
    publishToNpm(world);
    npmrc(world);
    await asUser(world, "pnpm add cached; [ $(stat -Lc %h node_modules/cached/index.js) = 2 ]");
    withdraw(world, "npm/cached.tgz");
  },
  commands: {
    "add to an installed project": `pnpm add fresh; ${loads("fresh")}; ${loads("cached")}`,
    "run a program": `pnpm exec node -v > said 2>&1; [ "$(cat said)" = "$(node -v)" ]`,
    "add and remove": "pnpm add other; pnpm remove other; [ ! -e node_modules/other ]",
    "keep to ignore-scripts": "[ ! -e ran ]",
  },
  layered: {
    "install from the store": `mkdir ~/project/two; cd two; echo {} > package.json; pnpm add --offline cached; ${
      loads("cached")
    }`,
    "edit a package": "echo // >> node_modules/cached/index.js",
  },
  afterwards: `${loads("fresh")}; [ ! -e node_modules/other ]; pnpm add other; ${loads("other")}`,
};
