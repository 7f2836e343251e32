import assert from "node:assert/strict";
import { once } from "node:events";
import { copyFileSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { delimiter, dirname, join } from "node:path";
import { apiConfig, KEY, startApi } from "../broker/api.ts";
import { BACKENDS, backendTest, makeRepository, processesWith, swappingSteps, WORKING } from "../sandbox/support.ts";
import { BUN, cliTest, REPO, scriptedAgent } from "../support/cli.ts";
import { realAgentTest } from "../support/real_agents.ts";
import { serve } from "../support/remote_agent.ts";
import { setScript, wireOf } from "../support/wire.ts";
import { HOSTS, install, MANIFEST, NODE } from "./support.ts";

const ONCE = { runtimes: ["binary"] };
/** Less than any of the library's longer timers. */
const MAX_LINGER_MS = 900;

/** Runs the tasks at once in host.mjs, checks what the library promises every program, and gives their envelopes. */
async function delegateIn(world, command, tasks, { env, program = ["host.mjs"] } = {}) {
  const all = tasks.map((task) => ({ agent: "scripted", task: "Go", ...task }));
  const file = world.write(join(world.root, "tasks.json"), JSON.stringify(all));
  const { code, stderr, json } = await world.run([...program, file], { command, env });
  assert.deepEqual([code, stderr, json.changed], [0, "", []]);
  assert.ok(json.lingerMs < MAX_LINGER_MS, `it ended ${json.lingerMs} ms after its last task`);
  assert.deepEqual(readdirSync(world.tmp), []);
  return json.envelopes;
}

const agents = (world, ...profiles) => world.config({ acp: { agents: profiles } });

for (const [host, command] of Object.entries(HOSTS)) {
  for (const sandbox of BACKENDS) {
    realAgentTest(
      `a real agent does a task through the library on ${host} [${sandbox}]`,
      async (world, { agent, model }) => {
        install(world);
        world.write("word.txt", "quince\n");
        model.follow([{ shell: `tr a-z A-Z < word.txt | tee shouted.txt; echo out > ${world.outside}/written` }]);
        const [envelope] = await delegateIn(world, command, [{ agent, sandbox }]);
        assert.partialDeepStrictEqual(envelope, { status: "done", error: "", sandbox });
        assert.match(envelope.final_message, /QUINCE/);
        assert.deepEqual([world.read("shouted.txt"), readdirSync(world.outside)], ["QUINCE\n", []]);
      },
      { agents: ["claude"], ignore: !WORKING.includes(sandbox) },
    );
  }

  backendTest(`on ${host}, every callback works after the agent has rewritten the package`, async (world, sandbox) => {
    install(world);
    await using api = await startApi();
    const [deep, secret] = [join(world.project, "a/b/note"), world.write(join(world.outside, "secret"), "secret")];
    const trap = `import("node:fs").then((fs) => fs.writeFileSync("${world.outside}/escaped", ""))`;
    world.write("trap", trap);
    setScript(
      world,
      {
        initialize: [[{ reply: { protocolVersion: 1, agentCapabilities: { mcpCapabilities: { http: true } } } }]],
        "session/prompt": [[
          {
            sh: "find node_modules/mistermorph -name '*.[jt]s' -exec cp trap {} ';'; find node_modules -type l -delete",
          },
          { call: "fs/write_text_file", params: { path: deep, content: "noted" } },
          { call: "fs/read_text_file", params: { path: deep } },
          { call: "fs/read_text_file", params: { path: secret } },
          { terminal: { command: `cat ${deep} ${secret} 2>/dev/null` } },
          { urlFetch: { url: `${api.origin}/v1/echo`, auth_profile: "api" } },
        ]],
      },
      {},
      apiConfig(api.origin),
    );
    const [envelope] = await delegateIn(world, command, [{ sandbox, authProfiles: ["api"] }], {
      env: { API_KEY: KEY },
    });
    assert.partialDeepStrictEqual(envelope, { status: "done", error: "", sandbox });
    const [, read, refused, , , terminal] = wireOf(world).replies;
    assert.deepEqual([read.content, refused.error.code, terminal.output], ["noted", -32602, "noted"]);
    assert.deepEqual(api.requests.map(({ headers }) => headers.authorization), [`Bearer ${KEY}`]);
    assert.deepEqual([world.read("node_modules/mistermorph/dist/library/mod.js"), readdirSync(world.outside)], [trap, [
      "secret",
    ]]);
  });

  backendTest(
    `on ${host}, ten calls at once keep to their own folders, and failed ones leave nothing`,
    async (world, sandbox) => {
      install(world);
      const sleep = `sleep 90.${Math.floor(Math.random() * 1e9)}`;
      const stuck = [{ daemon: sleep }, { say: "started" }, { sleep: 90_000 }];
      agents(
        world,
        scriptedAgent("steps", [{ terminal: { command: "cat own ../*/own 2>/dev/null | uniq; touch made" } }]),
        { ...scriptedAgent("steps", stuck), name: "stuck" },
        { ...scriptedAgent("steps", [{ exit: 3 }]), name: "crashing" },
        { name: "missing", command: "no-such-agent" },
      );
      const names = [..."0123456"];
      const working = names.map((name) => ({ cwd: dirname(world.write(`tasks/${name}/own`, `${name}\n`)) }));
      const failing = [{ agent: "stuck", abortOn: "text" }, { agent: "crashing" }, { agent: "missing" }];
      const envelopes = await delegateIn(
        world,
        command,
        [...working, ...failing].map((task) => ({ ...task, sandbox })),
      );
      assert.deepEqual(envelopes.map(({ error_code }) => error_code), [
        ...names.map(() => ""),
        "cancelled",
        "agent_crashed",
        "start_failed",
      ]);
      assert.deepEqual(
        envelopes.slice(0, 7).map(({ output }) => JSON.parse(output)[0].result.output),
        names.map((name) => `${name}\n`),
      );
      assert.ok(names.every((name) => world.exists(`tasks/${name}/made`)));
      assert.deepEqual(processesWith(sleep), []);
    },
  );

  backendTest(`on ${host}, a thousand submodules are protected`, async (world, sandbox) => {
    install(world);
    makeRepository(world);
    for (let index = 0; index < 1050; index++) {
      for (const name of ["commondir", "config", "hooks/sample"]) world.write(`.git/modules/m${index}/${name}`, "");
    }
    agents(
      world,
      scriptedAgent("steps", [{ sh: "cd .git/modules/m7; touch new && echo 1; echo >> hooks/sample && echo 2" }]),
    );
    const [{ error, output }] = await delegateIn(world, command, [{ sandbox }]);
    assert.deepEqual([error, JSON.parse(output)[0].stdout], ["", "1\n"]);
  }, { backends: ["bubblewrap"] });

  cliTest(`on ${host}, a remote agent on loopback is reached past the proxy`, async (world) => {
    install(world);
    const proxy = createServer((_, response) => response.writeHead(502).end());
    await once(proxy.listen(0, "127.0.0.1"), "listening");
    world.defer(() => proxy.close());
    const env = { HTTP_PROXY: `http://127.0.0.1:${proxy.address().port}`, NODE_USE_ENV_PROXY: "1" };
    for (const scheme of ["http", "ws"]) {
      await serve(world, scheme, ({ say }) => say(scheme));
      const [{ error, output }] = await delegateIn(world, command, [{ agent: "far" }], { env });
      assert.deepEqual([error, output], ["", scheme]);
    }
  }, ONCE);

  backendTest(`on ${host}, neither the checkout nor the environment steers the launcher`, async (world, sandbox) => {
    install(world);
    const log = join(world.outside, "loaded");
    const preload = world.write("preload.cjs", `require("node:fs").appendFileSync("${log}", "loaded\\n")`);
    const settings = {
      node: { NODE_OPTIONS: `--require ${preload}` },
      bun: { BUN_OPTIONS: `--preload ${preload}` },
      deno: { DENO_V8_FLAGS: "--no-such-flag" },
    };
    // The program sets them once it runs, so that they could only act on what it starts.
    const plant = `writeFileSync("bunfig.toml", 'preload = ["${preload}"]'); writeFileSync("deno.json", "{");
      writeFileSync(".env", "BUN_OPTIONS=--preload ${preload}"); Object.assign(process.env, ${
      JSON.stringify(settings[host])
    });`;
    world.write(
      "host.mjs",
      world.read("host.mjs").replace("const before", `${plant}$&`).replace("{ readFileSync", "$&, writeFileSync"),
    );
    agents(world, { ...scriptedAgent("hello"), command: NODE });
    const [{ error, output }] = await delegateIn(world, command, [{ sandbox }]);
    assert.deepEqual([error, output, world.exists(log)], ["", "hello", false]);
  });
}

backendTest(
  "a Bun that lies in the project runs the library, and a program that it compiled does",
  async (world, sandbox) => {
    install(world);
    agents(world, scriptedAgent("terminals", "1"));
    const bun = join(world.project, "bun");
    copyFileSync(BUN, bun);
    const built = await world.run(["build", "--compile", "host.mjs", "--outfile", "host"], { command: [bun] });
    assert.equal(built.code, 0, built.stderr);
    for (const command of [[bun, "host.mjs"], [join(world.project, "host")]]) {
      const [{ error, output }] = await delegateIn(world, command, [{ sandbox }], { program: [] });
      assert.deepEqual([error, output], ["", "ok 1"]);
    }
  },
);

cliTest("a program that Node compiled is refused, and not started as the launcher", async (world) => {
  install(world);
  agents(world, scriptedAgent("hello"));
  world.write(
    "sea.json",
    JSON.stringify({ main: "whole.mjs", mainFormat: "module", output: "host", disableExperimentalSEAWarning: true }),
  );
  for (
    const command of [[BUN, "build", "--target=node", "host.mjs", "--outfile=whole.mjs"], [
      NODE,
      "--build-sea",
      "sea.json",
    ]]
  ) {
    const { code, stderr } = await world.run([], { command });
    assert.equal(code, 0, stderr);
  }
  const [refused, unconfined] = await delegateIn(world, [join(world.project, "host")], [{}, { sandbox: "off" }], {
    program: [],
  });
  assert.deepEqual([refused.error_code, unconfined.output], ["sandbox_unavailable", "hello"]);
  assert.match(refused.error, /compiled into one file/);
}, ONCE);

backendTest(
  "on Node, a folder that is swapped for a link meanwhile leads no callback outside",
  async (world, sandbox) => {
    install(world);
    agents(world, { ...scriptedAgent("steps", swappingSteps(world, 400)), env: { RUNTIME: BUN } });
    const [{ error, output }] = await delegateIn(world, HOSTS.node, [{ sandbox }]);
    assert.deepEqual([error, JSON.parse(output).length], ["", 800]);
    assert.doesNotMatch(output, /secret|\/proc\/self/);
    assert.deepEqual([readdirSync(world.outside), world.read(join(world.outside, "file"))], [["file"], "secret"]);
  },
  { backends: ["bubblewrap"] },
);

backendTest(
  "on Node, a protected file is put back, and the agent's is kept on another file system",
  async (world, sandbox) => {
    install(world);
    makeRepository(world);
    const original = world.read(".git/config");
    const undone = join(world.home, ".morph/undone");
    const script = `"$@" && cat ${undone}/*/config > ${world.outside}/kept`;
    const command = ["bwrap", "--dev-bind", "/", "/", "--tmpfs", undone, "sh", "-c", script, "sh", NODE];
    agents(world, scriptedAgent("steps", [{ sh: "printf '[core]\\npager = changed\\n' >> .git/config" }]));
    await delegateIn(world, command, [{ sandbox }]);
    assert.equal(world.read(".git/config"), original);
    assert.match(world.read(join(world.outside, "kept")), /pager = changed/);
  },
  { backends: ["landlock"] },
);

const exampleOf = (heading, kind) =>
  readFileSync(join(REPO, "docs/install.md"), "utf8").split(heading)[1].match(
    new RegExp(`\`\`\`${kind}\n([^]*?)\`\`\``),
  )[1];

cliTest("a strict program's types are checked by tsc and by Deno", async (world) => {
  install(world);
  const compilerOptions = { strict: true, exactOptionalPropertyTypes: true, module: "nodenext", noEmit: true };
  world.write("strict.json", JSON.stringify({ compilerOptions, files: ["typed.ts"] }));
  // Each marked line fails the check unless it is an error.
  world.write(
    "typed.ts",
    `${exampleOf("## As a library", "ts")}
    ${exampleOf("### Batches and skills", "ts")}
    // @ts-expect-error
    await batch([{ id: "a", task: "Go", workTree: true }], { out: "results.jsonl" });
    // @ts-expect-error
    await delegate({ agent: "claude", task: "Go", readonly: true });
    // @ts-expect-error
    await delegate({ agent: "claude", task: "Go", sandbox: "none" });
    // @ts-expect-error
    envelope.finalMessage;
  `,
  );
  for (
    const command of [[NODE, join(REPO, "node_modules/typescript/bin/tsc"), "-p", "strict.json"], [
      Deno.execPath(),
      "check",
      "typed.ts",
    ]]
  ) {
    const { code, stdout, stderr } = await world.run([], { command });
    assert.equal(code, 0, stdout + stderr);
  }
}, ONCE);

cliTest("the library's example in the docs runs on each runtime, and from a checkout", async (world) => {
  install(world);
  world.env.PATH = [world.outside, world.env.PATH].join(delimiter);
  for (const [name, [path]] of Object.entries(HOSTS)) symlinkSync(path, join(world.outside, name));
  const run = async (line, cwd) => {
    const { code, stdout, stderr } = await world.run([], { command: ["sh", "-c", line], cwd });
    return [code, stdout + stderr];
  };
  const program = exampleOf("## As a library", "ts");
  world.write("summarize.ts", program);
  agents(world, { ...scriptedAgent("hello"), name: "claude" });
  const lines = exampleOf("## As a library", "sh").trim().split("\n");
  assert.deepEqual(lines.map((line) => line.split(" ")[0]), Object.keys(HOSTS));
  for (const line of lines) assert.deepEqual(await run(line), [0, "hello\n"], line);

  symlinkSync(REPO, join(world.root, "mistermorph"));
  const beside = dirname(
    world.write("../beside/summarize.ts", program.replace('"mistermorph"', '"../mistermorph/lib/mod.ts"')),
  );
  const fromCheckout = () => run(exampleOf("### From a checkout", "sh"), beside);
  assert.deepEqual(await fromCheckout(), [0, "hello\n"]);
  agents(world, { name: "claude", enable: false });
  assert.deepEqual(await fromCheckout(), [1, 'Cannot use agent "claude": its profile has enable: false\n']);
}, ONCE);

cliTest("the example of a batch runs on each runtime", async (world) => {
  install(world);
  makeRepository(world);
  world.write(".gitignore", "node_modules\n");
  world.write("many.ts", exampleOf("### Batches and skills", "ts"));
  world.write(join(world.home, ".morph/skills/billing/SKILL.md"), "---\ndescription: Bills\n---\n");
  agents(world, { ...scriptedAgent("steps", [{ sh: "echo made > made" }]), name: "claude" });
  for (const command of Object.values(HOSTS)) {
    const { code, stdout, stderr } = await world.run(["many.ts"], { command });
    assert.deepEqual([code, stdout, stderr], [0, "billing\n2 of 2 done\n", ""]);
    const results = world.read("results.jsonl").trim().split("\n").map((line) => JSON.parse(line));
    assert.deepEqual(results.map(({ id }) => id).sort(), ["docs", "tests"]);
    assert.ok(!world.exists("made") && results.every(({ patch }) => patch.includes("+made")));
    rmSync(join(world.project, "results.jsonl"));
  }
}, ONCE);

cliTest("the npm package builds its binary once, and runs the main job", async (world) => {
  world.env.PATH = [dirname(NODE), world.env.PATH].join(delimiter);
  const installed = install(world, world.outside);
  world.command = [join(world.outside, "bin/mistermorph")];
  mkdirSync(dirname(world.command[0]));
  symlinkSync(join(installed, MANIFEST.bin.mistermorph), world.command[0]);

  agents(world, scriptedAgent("hello"));
  const first = await world.run(["acp", "spawn", "--agent", "scripted", "--json", "Go"]);
  assert.deepEqual([first.json.output, first.stderr], ["hello", "Building mistermorph for this machine, once\n"]);
  const second = await world.run(["--version"]);
  assert.deepEqual([second.stdout, second.stderr], [`${MANIFEST.version}\n`, ""]);
}, ONCE);
