import { chmodSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { quote } from "../../base/errors.ts";
import { launcher } from "../../runtime/self.ts";
import type { Layout } from "../layout.ts";
import { ifReachable, statOf } from "../links.ts";
import { type Child, findCommand, outputOf, type Program, startProcess, succeeds } from "../process.ts";
import { SYSTEM_FOLDERS } from "../readable.ts";
import type { Backend, Enforcer, Layers, View } from "./backend.ts";
import { type Prelude, scopeOurselves, startBubblewrap } from "./bubblewrap_process.ts";
import { MERGE_SCRIPT, overlayArguments } from "./layers.ts";
import { mountArguments, type Mounts, planMounts } from "./mounts.ts";
import { usesOthersFiles } from "./owners.ts";
import { selfBindsAmong } from "./self_binds.ts";

const ISOLATION = ["--unshare-pid", "--unshare-ipc", "--die-with-parent", "--new-session", "--cap-drop", "ALL"];
/** Root without capabilities cannot map itself in a nested sandbox, as Codex needs to. So it runs under this id. */
const STAND_IN_ID = "1000";
const IS_ROOT = process.getuid?.() === 0;
const USER = ["--unshare-user", ...IS_ROOT ? ["--uid", STAND_IN_ID, "--gid", STAND_IN_ID] : []];
/** In a user namespace root would lose its access to other users' files. */
const ROOT_OVER_OWNERS = ["--cap-add", "CAP_DAC_OVERRIDE"];
const PROC = ["--proc", "/proc"];
/** For the launcher alone, which gives the capability up before the sandbox is built. */
const MOUNTER = ["--unshare-user", "--cap-add", "CAP_SYS_ADMIN"];

export async function probeBubblewrap(searchPath: string): Promise<Backend> {
  const bwrap = findCommand("bwrap", searchPath);
  if (!bwrap) throw new Error("it is not installed; install the package bubblewrap");
  const code = [bwrap, ...launcher().code];
  const trial = trialProgram(bwrap, PROC);
  const [works] = await Promise.all([succeeds(trial), scopeOurselves()]);
  if (!works) {
    const { output } = await outputOf(await startProcess(trial));
    throw new Error(`it does not work here (${output}); ${await (await import("./apparmor.ts")).cureFor(output)}`);
  }
  // The runs of a batch share a trial.
  const tried = new Map<string, Promise<boolean>>();
  return {
    name: "bubblewrap",
    code,
    protectsInsideRoots: true,
    canLayer(layers, layout) {
      const identity = identityFor(layout);
      const key = JSON.stringify([identity, ...layers.keys()]);
      if (!tried.has(key)) tried.set(key, tryLayers(bwrap, identity, layers));
      return tried.get(key)!;
    },
    enforce: (...request) => enforce(bwrap, ...request),
  };
}

function identityFor(layout: Layout): string[] {
  return usesOthersFiles(layout) ? ROOT_OVER_OWNERS : USER;
}

/**
 * It takes bubblewrap 0.11, Linux 5.11 and file systems that allow it. The first is mounted twice, since some kernels
 * let only one mount at a time keep its changes in a folder.
 */
function tryLayers(bwrap: string, identity: string[], layers: Layers): Promise<boolean> {
  const [first, ...rest] = layers;
  const overlays = [first!, first!, ...rest].flatMap(([path, upper]) => overlayArguments(path, upper));
  const args = [...identity, ...ISOLATION, "--ro-bind", "/", "/", ...overlays, bwrap, "--version"];
  return succeeds({ command: bwrap, args, cwd: "/" });
}

/** Takes each step that a container or a security module may refuse. */
function trialOptions(mounts: string[]): string[] {
  return [...USER, ...ISOLATION, "--ro-bind", "/", "/", ...mounts, "--perms", "0", "--tmpfs", "/dev"];
}

/** A trial runs bubblewrap itself: there may be no shell. */
function trialProgram(bwrap: string, mounts: string[]): Required<Program> {
  return { command: bwrap, args: [...trialOptions(mounts), bwrap, "--version"], cwd: "/", env: {} };
}

function enforce(bwrap: string, layout: Layout, folder: string, temp: string, view?: View): Enforcer {
  const blank = join(folder, "blank");
  writeFileSync(blank, "");
  chmodSync(blank, 0);
  const identity = identityFor(layout);
  const account = IS_ROOT && identity === USER ? standInAccount(folder) : [];
  const currentMounts = planMounts(layout, view);
  const mounter = identity === USER ? MOUNTER : [];
  let preludeWorks: Promise<boolean> | undefined;
  const preludeFor = async (mounts: Mounts): Promise<Prelude | undefined> => {
    const selfBinds = selfBindsAmong(mounts);
    if (selfBinds.length === 0 || !await (preludeWorks ??= tryPrelude(bwrap, mounter, blank))) return undefined;
    return { selfBinds, options: mounter };
  };
  const start = async ({ command, args, cwd, env }: Required<Program>): Promise<Child> => {
    const mounts = currentMounts();
    const prelude = await preludeFor(mounts);
    for (const { path } of prelude?.selfBinds ?? []) mounts.delete(path);
    const variables = Object.entries(env).flatMap(([name, value]) => ["--setenv", name, value]);
    const options = [...ISOLATION, ...identity, ...mountArguments(layout, mounts, { temp, blank, view }), ...account];
    return startBubblewrap(bwrap, [...options, ...variables, "--chdir", cwd], [command, ...args], prelude);
  };
  return {
    start,
    merge(path) {
      if (!currentMounts().has(path)) {
        throw new Error(`${quote(path)} was replaced meanwhile; install its packages again`);
      }
      const upper = view!.layers.get(path)!;
      const options = [
        ...SYSTEM_FOLDERS.flatMap((system) => ["--ro-bind-try", system, system]),
        ...["--bind", path, "/real", ...overlayArguments(path, upper, "/merged"), "--ro-bind", upper, "/changes"],
        ...["--setenv", "PATH", "/usr/bin:/bin:/run/current-system/sw/bin"],
      ];
      const argv = ["/bin/sh", "-ec", MERGE_SCRIPT, "sh", "/real", "/merged", "/changes"];
      return startBubblewrap(bwrap, [...ISOLATION, ...identity, ...options], argv);
    },
    async allowsNesting() {
      // Without /proc: root cannot mount one inside ours, and Codex then does without.
      const trial = await start(trialProgram(bwrap, []));
      return identity === USER && (await outputOf(trial)).exitCode === 0;
    },
  };
}

/** It takes Linux 5.12, and one bubblewrap inside another, which a security module may forbid. */
async function tryPrelude(bwrap: string, options: string[], file: string): Promise<boolean> {
  const prelude: Prelude = { options, selfBinds: [{ path: file, isReadOnly: true }] };
  const trial = await startBubblewrap(bwrap, trialOptions(PROC), [bwrap, "--version"], prelude);
  return (await outputOf(trial)).exitCode === 0;
}

/** Programs look their user up by id, so the stand-in gets root's name and home. */
function standInAccount(folder: string): string[] {
  const accounts = statOf("/etc/passwd")?.isFile() && ifReachable(() => readFileSync("/etc/passwd", "utf8"));
  const root = accounts && accounts.match(/^([^:]*:[^:]*):0:0:(.*)$/m);
  if (!root) return [];
  writeFileSync(join(folder, "passwd"), `${root[1]}:${STAND_IN_ID}:${STAND_IN_ID}:${root[2]}\n${accounts}`);
  return ["--ro-bind", join(folder, "passwd"), "/etc/passwd"];
}
