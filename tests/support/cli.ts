// Runs the real command, through `deno run` and through the compiled binary, in a home and project of its own.
import { spawn } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import process from "node:process";
import { setTimeout as sleep } from "node:timers/promises";
import { BINARY, BUN, DENO_DIR, REPO, RUNTIMES, SYSTEM_PATH } from "./tools.ts";

export { BINARY, BUN, REPO, RUNTIMES, SYSTEM_PATH };

const RUN_LIMIT_MS = 120_000;

/** A profile for the scripted agent: `scriptedAgent("hello")`, or `scriptedAgent("steps", [{ say: "hi" }])`. */
export function scriptedAgent(...args) {
  const words = args.map((arg) => typeof arg === "string" ? arg : JSON.stringify(arg));
  return { name: "scripted", command: BUN, args: [join(REPO, "tests/support/script_agent.mjs"), ...words] };
}

/** Temporary folders, and the command set up to run in them with an environment of its own. */
export class World {
  constructor(runtime) {
    this.runtime = runtime;
    this.command = RUNTIMES[runtime];
    this.root = realpathSync(mkdtempSync(join(tmpdir(), "mm-")));
    [this.home, this.project, this.outside, this.tmp] = ["home", "project", "outside", "tmp"].map((name) => {
      mkdirSync(join(this.root, name));
      return join(this.root, name);
    });
    this.env = {
      PATH: SYSTEM_PATH,
      HOME: this.home,
      TMPDIR: this.tmp,
      LANG: "C.UTF-8",
      DENO_DIR,
      DENO_NO_UPDATE_CHECK: "1",
    };
    this.cleanups = [];
  }

  /** Writes a file, by a path that is absolute or starts at the project, and returns its absolute path. */
  write(path, content, options = {}) {
    const file = resolve(this.project, path);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, content, options);
    return file;
  }

  read(path) {
    return readFileSync(resolve(this.project, path), "utf8");
  }

  exists(path) {
    return existsSync(resolve(this.project, path));
  }

  /** Writes the default config file, from YAML text or an object. */
  config(content) {
    return this.write(
      join(this.home, ".morph/config.yaml"),
      typeof content === "string" ? content : JSON.stringify(content),
    );
  }

  /** Starts the command. `output` grows while it runs; `done` resolves to `{ code, signal, stdout, stderr, json }`. */
  start(args, { env = {}, cwd = this.project, command = this.command, holdsStdin = false, ...options } = {}) {
    const child = spawn(command[0], [...command.slice(1), ...args], { cwd, env: { ...this.env, ...env }, ...options });
    const output = { stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"]) {
      child[name]?.setEncoding("utf8").on("data", (text) => output[name] += text);
    }
    child.stdin?.on("error", () => {});
    // These two would wait a while for piped input.
    if (!holdsStdin && (args.includes("spawn") || args[0] === "run")) child.stdin?.end();
    const limit = setTimeout(() => child.kill("SIGKILL"), RUN_LIMIT_MS);
    const done = new Promise((resolve, reject) => {
      child.on("error", reject).on("close", (code, signal) =>
        resolve({
          code,
          signal,
          ...output,
          get json() {
            if (!output.stdout) throw new Error(`No JSON: exit ${code}, stderr: ${output.stderr}`);
            return JSON.parse(output.stdout);
          },
        }));
    }).finally(() => clearTimeout(limit));
    this.defer(() => (child.kill("SIGKILL"), done.catch(() => {})));
    return { child, output, done };
  }

  run(args, { stdin = "", ...options } = {}) {
    const { child, done } = this.start(args, { ...options, holdsStdin: true });
    child.stdin?.end(stdin);
    return done;
  }

  /** Starts the command in a pseudo-terminal. All that it shows is in `output.stdout`. */
  startInTerminal(args, { columns = 100, env = {}, ...options } = {}) {
    const line = [...this.command, ...args].map((word) => `'${word.replaceAll("'", `'\\''`)}'`).join(" ");
    const shell = `stty cols ${columns} rows 40; exec ${line}`;
    const command = process.platform === "darwin"
      ? ["script", "-q", "/dev/null", "sh", "-c", shell]
      : ["script", "-qefc", shell, "/dev/null"];
    const started = this.start([], { ...options, command, env: { TERM: "xterm-256color", SHELL: "/bin/sh", ...env } });
    return {
      ...started,
      type: (keys) => started.child.stdin.write(keys),
      shows: (text) =>
        until(() => started.output.stdout.includes(text), () => `"${text}" in:\n${started.output.stdout}`),
    };
  }

  /** Runs `cleanup` when the test ends. */
  defer(cleanup) {
    this.cleanups.unshift(cleanup);
  }

  async dispose() {
    for (const cleanup of this.cleanups) await cleanup();
    rmSync(this.root, { recursive: true, force: true });
  }
}

/** Waits for a condition, so that no test depends on how fast the machine is. */
export async function until(condition, describe = () => String(condition)) {
  for (const deadline = Date.now() + 60_000; Date.now() < deadline; await sleep(20)) {
    const value = await condition();
    if (value) return value;
  }
  throw new Error(`Gave up waiting for ${describe()}`);
}

/** Defines the test once for each runtime. `body` gets a fresh `World`. */
export function cliTest(name, body, { ignore = false, runtimes = Object.keys(RUNTIMES) } = {}) {
  for (const runtime of runtimes) {
    Deno.test({ name: `${name} [${runtime}]`, ignore }, async () => {
      const world = new World(runtime);
      try {
        await body(world);
      } finally {
        await world.dispose();
      }
    });
  }
}
