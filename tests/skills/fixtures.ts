import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";

export const BINARY_ONLY = { runtimes: ["binary"] };

export const skillText = (name, body = "Do the work.", extra = "") =>
  `---\nname: ${name}\ndescription: About ${name}\n${extra}---\n\n${body}\n`;

export const installed = (world, path = "") => join(world.home, ".morph/skills", path);

export const lockOf = (world) => JSON.parse(world.read(installed(world, "skills.lock.json")));

export const namesOf = ({ json }) => json.skills.map(({ name }) => name);

export function writeFiles(world, folder, files) {
  for (const [path, content] of Object.entries(files)) world.write(join(folder, path), content);
}

/** Runs `mistermorph skills …`, and checks its exit code. */
export async function skills(world, args, code = 0, options = {}) {
  const result = await world.run(["skills", ...args], options);
  assert.equal(result.code, code, `skills ${args.join(" ")}\n${result.stdout}${result.stderr}`);
  return result;
}

/** The text of every file under a folder, by relative path. */
export function filesUnder(folder) {
  const paths = existsSync(folder) ? readdirSync(folder, { recursive: true }).sort() : [];
  const files = paths.filter((path) => statSync(join(folder, path), { throwIfNoEntry: false })?.isFile());
  return Object.fromEntries(files.map((path) => [path, readFileSync(join(folder, path), "utf8")]));
}

/** Serves `routes` on loopback: each is a body, or a function of the response. Any other path is a 404. */
export async function serve(world, routes) {
  const requests = [];
  const server = createServer((request, response) => {
    const path = decodeURIComponent(request.url.split("?")[0]);
    requests.push(path);
    const route = typeof routes === "function" ? routes(path) : routes[path];
    if (typeof route === "function") route(response);
    else response.writeHead(route === undefined ? 404 : 200).end(route);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  world.defer(() => (server.closeAllConnections(), once(server.close(), "close")));
  return { url: `http://127.0.0.1:${server.address().port}`, requests };
}

export const redirectTo = (location) => (response) => response.writeHead(302, { location }).end();

/** A repository that git, by the user's own config, takes for github.com/acme/tools. */
export function repository(world) {
  const folder = join(world.outside, "tools.git");
  world.write(
    join(world.home, ".gitconfig"),
    `[user]\nname = test\nemail = test@localhost\n[url "file://${world.outside}/"]\ninsteadOf = https://github.com/acme/\n`,
  );
  execFileSync("git", ["init", "-q", "-b", "main", folder], { env: world.env });
  const git = (...args) =>
    execFileSync("git", args, { cwd: folder, env: world.env, encoding: "utf8", stdio: "pipe" }).trim();
  const commit = (files) => {
    writeFiles(world, folder, files);
    git("add", "-A");
    git("commit", "-qm", "Change");
    return git("rev-parse", "HEAD");
  };
  return { folder, git, commit };
}
