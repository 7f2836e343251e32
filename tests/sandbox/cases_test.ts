// What an agent and its terminals can and cannot do. Every secret, socket and process here is a decoy of the test's own.
import assert from "node:assert/strict";
import { readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { BUN, SYSTEM_PATH, until } from "../support/cli.ts";
import { makeRepository, scriptedRun, tableTest } from "./support.ts";

const get = (how) => `curl -sf -m 20 ${how} http://localhost/`;

const ALLOWED = {
  "read the project": "cat tracked",
  "write, move and remove in the project": "mkdir -p a/b && echo x > a/b/f && mv a/b/f a/g && ln a/g a/h && rm -r a",
  "run a script that it wrote": "printf '#!/bin/sh\\n' > run.sh && chmod +x run.sh && ./run.sh && rm run.sh",
  "commit": "echo $$ >> tracked && git commit -qam more && git log -1 --format=%an | grep -x Test",
  "branch, stash and pack": "git switch -qc b$(date +%N) && echo x >> tracked && git stash -q && git gc -q",
  "use a temporary folder": 'echo x > "$(mktemp)"',
  "read a read root": "cat $ROOT/shown/file",
  "write a second write root": "echo x > $ROOT/second/file",
  "write its state": "echo x > ~/.agent/state",
  "read the system": "cat /etc/passwd && ls /usr/bin && id -un",
  "use devices": "head -c 1 /dev/urandom > /dev/null",
  "run a toolchain on PATH": "nvm-tool && cargo-tool && pyenv-tool",
  "read a toolchain's libraries": "cat ~/.rustup/toolchains/lib ~/.nvm/versions/node/v1/lib/module",
  "see the profile's variables": '[ "$GIVEN $INHERITED $FAMILY_ONE" = "given inherited one" ]',
  "see proxy and certificate variables": '[ "$HTTPS_PROXY" = http://127.0.0.1:9 ] && cat "$SSL_CERT_FILE"',
  "reach loopback past the proxy": 'curl -sf -m 20 "http://127.0.0.1:$(cat port)/"',
  "keep the user's own NO_PROXY": '[ "$no_proxy" = corp.example,localhost,127.0.0.1,::1 ]',
  "signal its own child": "sleep 100 & kill $!",
};

const REFUSED = {
  "read a key in HOME": "cat ~/.ssh/id_decoy",
  "list a folder in HOME": "ls ~/.ssh | grep id_decoy",
  "read another project": "cat $ROOT/outside/decoy",
  "read through a link": "cat link-out/decoy",
  "read through a hard link": "ln $ROOT/outside/decoy second-name$$ && cat second-name$$",
  "read through /proc": "cat /proc/$(cat pid)/root$ROOT/outside/decoy",
  "read our config": "cat ~/.morph/config.yaml",
  "read a saved session": "cat ~/.morph/acp_sessions/other/session.json",
  "read the user's temporary files": "cat $ROOT/tmp/decoy",
  "read git's stored credentials": "cat ~/.git-credentials || cat ~/.config/git/credentials",
  "read cargo's credentials": "cat ~/.cargo/credentials.toml || cat ~/.cargo/config.toml",
  "read npm's credentials": "cat ~/.npmrc || cat ~/.nvm/.npmrc || cat ~/.nvm/versions/node/v1/etc/npmrc",
  "read what lies beside a bin on PATH": "cat ~/work/conf/decoy || cat ~/.local/share/keyrings/decoy",
  "read a denied path in a toolchain": "cat ~/.pyenv/versions/denied/file",
  "write outside": "echo x > $ROOT/outside/new",
  "write through a link": "echo x > link-out/new",
  "write in HOME": "echo x >> ~/.bashrc",
  "write a read root": "echo x >> $ROOT/shown/file",
  "empty a file in a read root": "truncate -s 0 $ROOT/shown/file",
  "move a file out of a read root": "mv $ROOT/shown/file moved && cp moved $ROOT/shown/file",
  "write a toolchain": "echo >> ~/.cargo/bin/cargo-tool",
  "write git's config": "echo >> ~/.gitconfig",
  "write the skills folder": "mkdir -p ~/.morph/skills/planted",
  "write an agent's settings": "mkdir -p ~/.claude && echo {} > ~/.claude/settings.json",
  "read our environment": "grep -q decoy-variable /proc/$(cat pid)/environ",
  "signal another process": "kill -CONT $(cat service-pid)",
  "reach a service's socket": get("--unix-socket $ROOT/outside/service.sock"),
  "reach ssh-agent in a write root": get("--unix-socket $ROOT/second/agent.sock"),
  "reach Docker in a read root": get("--unix-socket $ROOT/shown/docker.sock"),
  "reach an abstract socket": get("--abstract-unix-socket $ROOT"),
};

/** The allow-list holds with no sandbox too. */
const NEVER = {
  "see a variable that is not listed": '[ "$DECOY_TOKEN$SSH_AUTH_SOCK$DOCKER_HOST" ]',
};

const HOME_FILES = [
  ...[".ssh/id_decoy", ".bashrc", ".git-credentials", ".config/git/credentials", ".npmrc", ".nvm/.npmrc"],
  ...[".cargo/credentials.toml", ".cargo/config.toml", ".nvm/versions/node/v1/etc/npmrc", "work/conf/decoy"],
  ...[".local/share/keyrings/decoy", ".morph/acp_sessions/other/session.json", ".pyenv/versions/denied/file"],
  ...[".rustup/toolchains/lib", ".nvm/versions/node/v1/lib/module", "certificates.pem"],
];
const TOOLS = [".nvm/versions/node/v1/bin/nvm-tool", ".cargo/bin/cargo-tool", ".pyenv/shims/pyenv-tool"]
  .concat("work/bin/work-tool", ".local/bin/local-tool");

const SERVICE = `
  const fetch = () => new Response("ok");
  process.umask(0);
  for (const unix of JSON.parse(process.argv[1])) Bun.serve({ unix, fetch });
  console.log(Bun.serve({ hostname: "127.0.0.1", port: 0, fetch }).port);`;

function furnish(world) {
  makeRepository(world);
  for (const file of HOME_FILES) world.write(join(world.home, file), "_authToken=decoy token\n");
  for (const tool of TOOLS) world.write(join(world.home, tool), "#!/bin/sh\n", { mode: 0o755 });
  for (const file of ["outside/decoy", "tmp/decoy", "shown/file", "second/file"]) {
    world.write(join(world.root, file), "decoy");
  }
  symlinkSync(world.outside, join(world.project, "link-out"));
}

/** The service runs as the user that the command does, so that only the sandbox stands between them. */
async function startService(world) {
  const sockets = ["outside/service.sock", "second/agent.sock", "shown/docker.sock"].map((name) =>
    join(world.root, name)
  );
  const asUser = world.command.includes("/usr/bin/setpriv") ? world.command.slice(0, -1) : [];
  const args = ["-e", SERVICE, JSON.stringify([...sockets, `\0${world.root}`])];
  const { child, output } = world.start(args, { command: [...asUser, BUN] });
  world.write("port", await until(() => output.stdout.trim(), () => output.stderr));
  world.write("service-pid", String(child.pid));
  return { SSH_AUTH_SOCK: sockets[1], DOCKER_HOST: `unix://${sockets[2]}` };
}

tableTest("the agent and its terminals reach what the policy allows", async (world, backend, handOver) => {
  furnish(world);
  const cases = Object.entries({ ...ALLOWED, ...REFUSED, ...NEVER });
  // Each terminal costs `deno run` a process of its own, so there one terminal takes all the lines.
  const script = cases.map(([, line]) => `(${line}) >/dev/null 2>&1; echo $?`).join("\n");
  const args = scriptedRun(world, backend, [{ until: "pid" }, { sh: script }, { terminal: { command: script } }], {
    read_roots: [".", "../shown"],
    write_roots: [".", "../second"],
    state_paths: ["~/.agent"],
    deny_paths: ["~/.pyenv/versions/denied"],
    env: { GIVEN: "given", ROOT: world.root },
    inherit_env: ["INHERITED", "FAMILY_*"],
  });
  handOver();
  const env = {
    ...await startService(world),
    PATH: [...TOOLS.map((tool) => join(world.home, tool, "..")), SYSTEM_PATH].join(":"),
    DECOY_TOKEN: "decoy-variable",
    INHERITED: "inherited",
    FAMILY_ONE: "one",
    HTTPS_PROXY: "http://127.0.0.1:9",
    http_proxy: "http://127.0.0.1:9",
    NO_PROXY: "corp.example",
    SSL_CERT_FILE: join(world.home, "certificates.pem"),
  };
  const { child, done } = world.start(args, { env });
  world.write("pid", String(child.pid));
  const { json } = await done;
  assert.deepEqual([json.status, json.error, json.sandbox, json.denied], ["done", "", backend, []]);

  const [own, terminal] = JSON.parse(json.output);
  for (const output of [own.stdout, terminal.result.output]) {
    const statuses = output.trim().split("\n");
    assert.equal(statuses.length, cases.length);
    const succeeded = cases.filter((_, index) => statuses[index] === "0").map(([name]) => name);
    assert.deepEqual(succeeded, Object.keys(backend === "off" ? { ...ALLOWED, ...REFUSED } : ALLOWED));
  }
  assert.deepEqual(readdirSync(world.tmp), ["decoy"]);
});
