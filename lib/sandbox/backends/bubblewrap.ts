import { chmodSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { IS_BUN } from "../../runtime/host.ts";
import { launcher } from "../../runtime/self.ts";
import type { Layout } from "../layout.ts";
import { ifReachable, statOf } from "../links.ts";
import {
  type Child,
  type Exit,
  findCommand,
  killGroup,
  outputOf,
  type Program,
  sendWhole,
  signalName,
  startProcess,
  startWithChannels,
  succeeds,
  textOf,
} from "../process.ts";
import type { Backend, Enforcer } from "./backend.ts";
import { planMounts } from "./mounts.ts";
import { usesOthersFiles } from "./owners.ts";

const ISOLATION = ["--unshare-pid", "--unshare-ipc", "--die-with-parent", "--new-session", "--cap-drop", "ALL"];
/** Root without capabilities cannot map itself in a nested sandbox, as Codex needs to. So it runs under this id. */
const STAND_IN_ID = "1000";
const IS_ROOT = process.getuid?.() === 0;
const USER = ["--unshare-user", ...IS_ROOT ? ["--uid", STAND_IN_ID, "--gid", STAND_IN_ID] : []];
/** In a user namespace root would lose its access to other users' files. */
const ROOT_OVER_OWNERS = ["--cap-add", "CAP_DAC_OVERRIDE"];

/** The kernel stacks only 16 rulesets, so this process takes its own once. */
let scoped: Promise<void> | undefined;

export async function probeBubblewrap(searchPath: string): Promise<Backend> {
  const bwrap = findCommand("bwrap", searchPath);
  if (!bwrap) throw new Error("it is not installed; install the package bubblewrap");
  const trial = { command: bwrap, args: trialArguments(bwrap, "--proc", "/proc"), cwd: "/" };
  if (!await succeeds(trial)) {
    const { output } = await outputOf(await startProcess(trial));
    throw new Error(`it does not work here (${output}); it needs version 0.5 and user namespaces`);
  }
  // Sharing the network shares abstract sockets, so Landlock scopes them. Bun needs no second process for that.
  if (IS_BUN) await (scoped ??= import("../launcher/landlock.ts").then((landlock) => landlock.scopeAbstractSockets()));
  return {
    name: "bubblewrap",
    code: [bwrap, ...IS_BUN ? [] : launcher().code],
    protectsInsideRoots: true,
    enforce: (layout, folder, temp) => enforce(bwrap, layout, folder, temp),
  };
}

/** Takes each step that a container or a security module may refuse. It runs bubblewrap itself: there may be no shell. */
function trialArguments(bwrap: string, ...mounts: string[]): string[] {
  return [
    ...USER,
    ...ISOLATION,
    "--ro-bind",
    "/",
    "/",
    ...mounts,
    "--perms",
    "0",
    "--tmpfs",
    "/dev",
    bwrap,
    "--version",
  ];
}

function enforce(bwrap: string, layout: Layout, folder: string, temp: string): Enforcer {
  const blank = join(folder, "blank");
  writeFileSync(blank, "");
  chmodSync(blank, 0);
  const identity = usesOthersFiles(layout) ? ROOT_OVER_OWNERS : USER;
  const account = IS_ROOT && identity === USER ? standInAccount(folder) : [];
  const mountArguments = planMounts(layout, { temp, blank });
  const start = ({ command, args, cwd, env }: Required<Program>): Promise<Child> => {
    const variables = Object.entries(env).flatMap(([name, value]) => ["--setenv", name, value]);
    const options = [...ISOLATION, ...identity, ...mountArguments(), ...account];
    return startBubblewrap(bwrap, [...options, ...variables, "--chdir", cwd], [command, ...args]);
  };
  return {
    start,
    async allowsNesting() {
      // Without /proc: root cannot mount one inside ours, and Codex then does without.
      const trial = await start({ command: bwrap, args: trialArguments(bwrap), cwd: "/", env: {} });
      return identity === USER && (await outputOf(trial)).exitCode === 0;
    },
  };
}

/** Programs look their user up by id, so the stand-in gets root's name and home. */
function standInAccount(folder: string): string[] {
  const accounts = statOf("/etc/passwd")?.isFile() && ifReachable(() => readFileSync("/etc/passwd", "utf8"));
  const root = accounts && accounts.match(/^([^:]*:[^:]*):0:0:(.*)$/m);
  if (!root) return [];
  writeFileSync(join(folder, "passwd"), `${root[1]}:${STAND_IN_ID}:${STAND_IN_ID}:${root[2]}\n${accounts}`);
  return ["--ro-bind", join(folder, "passwd"), "/etc/passwd"];
}

/**
 * The options go through a descriptor. On the command line everyone would see the variables, and in the environment
 * one such as LD_PRELOAD would act on bubblewrap itself, outside the sandbox.
 */
async function startBubblewrap(bwrap: string, options: string[], argv: string[]): Promise<Child> {
  const { argv: prefix, env } = IS_BUN ? { argv: undefined, env: {} } : launcher();
  const [command, ...args] = [...prefix ? [...prefix, "scope"] : [], bwrap, "--args", "4", "--", ...argv];
  const { channels, ...child } = await startWithChannels({ command: command!, args, cwd: "/", env }, 3);
  const [info, input, alive] = channels;
  // The sandbox's first process leads the program's group, ignores SIGTERM, and takes all others with it when it ends.
  const leader = textOf(info!).then((text) => Number(text.match(/"child-pid": *(\d+)/)?.[1]));
  let ended = false;
  const exited = Promise.all([child.exited, textOf(alive!)]).then(([exit]) => {
    ended = true;
    for (const channel of channels) channel.destroy();
    return withSignal(exit);
  });
  const kill: Child["kill"] = (signal) =>
    void leader.then((pid) => {
      if (ended) return;
      // Until the group exists, there is no program to end gracefully.
      if (!(pid && killGroup(pid, signal)) || signal === "SIGKILL") child.kill("SIGKILL");
    });
  await sendWhole(input!, [...options, "--info-fd", "3", "--sync-fd", "5", ""].join("\0"));
  return { ...child, exited, kill };
}

/** Bubblewrap reports a signal as a shell does, so an exit code that says the same cannot be told from it. */
function withSignal(exit: Exit): Exit {
  const signal = signalName((exit.exitCode ?? 0) - 128);
  return signal ? { exitCode: null, signal } : exit;
}
