import { constants } from "node:os";
import process from "node:process";
import { Failure, quote } from "../../base/errors.ts";
import { isInside } from "../../base/paths.ts";
import { IS_BUN } from "../../runtime/host.ts";
import { launcher } from "../../runtime/self.ts";
import type { Grant, Plan } from "../launcher/plan.ts";
import type { Layout } from "../layout.ts";
import { entriesOf, isInsideAny, statOf } from "../links.ts";
import { type Child, outputOf, sendWhole, signalName, startProcess, startWithChannels, textOf } from "../process.ts";
import type { Backend } from "./backend.ts";
import { usesOthersFiles } from "./owners.ts";

/** No terminal is among them: a rule for new ones would open the user's own too. */
const DEVICES = ["null", "zero", "full", "random", "urandom"].map((name) => `/dev/${name}`);

export async function probeLandlock(): Promise<Backend> {
  if (!["x64", "arm64"].includes(process.arch)) throw new Error(`it is not supported on ${process.arch}`);
  const version = await kernelVersion();
  if (version) return landlockBackend(version);
  throw new Error("the kernel does not offer it; it needs Linux 5.13, with landlock in its `lsm=` list");
}

async function kernelVersion(): Promise<number> {
  if (IS_BUN) return (await import("../launcher/landlock.ts")).landlockVersion();
  const { argv: [command, ...args], env } = launcher();
  const { exitCode, output } = await outputOf(
    await startProcess({ command, args: [...args, "version"], env, cwd: "/" }),
  );
  if (output) throw new Error(`its launcher failed (${output})`);
  return exitCode ?? 0;
}

/** Uses no more than this version of Landlock offers. */
export function landlockBackend(version: number): Backend {
  return {
    name: "landlock",
    code: launcher().code,
    protectsInsideRoots: false,
    enforce(layout) {
      requireEnforceable(layout);
      const rules = { grants: grantsFor(layout), version, overridesOwners: usesOthersFiles(layout) };
      return {
        start: ({ command, ...program }) => startSupervised({ path: command, ...program, ...rules }),
        allowsNesting: () => Promise.resolve(false),
      };
    },
  };
}

/** Landlock only grants, and a grant covers all that lies below. */
function requireEnforceable({ roots: named, writable, hidden, sealed }: Layout): void {
  const roots = [...named, ...writable];
  const refuse = (action: string, path: string): never => {
    const root = roots.find((root) => isInside(path, root));
    const fix = "install bubblewrap, or choose roots that do not hold it";
    throw new Failure(
      "sandbox_unavailable",
      `Cannot ${action} ${quote(path)} inside ${quote(root)} with Landlock: ${fix}`,
    );
  };
  for (const path of hidden) if (statOf(path) && isInsideAny(path, roots)) refuse("hide", path);
  for (const path of sealed) refuse("protect", path);
}

function grantsFor({ readable, listable, writable, hidden, sockets }: Layout): Grant[] {
  const holdsAny = (folder: string, paths: string[]): boolean => paths.some((path) => isInside(path, folder));
  const present = hidden.filter(statOf);
  // A folder with something hidden in it is granted entry by entry.
  const read = (path: string): Grant[] => {
    if (present.includes(path)) return [];
    if (!holdsAny(path, present)) return [{ path, access: "read" }];
    return [{ path, access: "list" }, ...entriesOf(path).flatMap(read)];
  };
  return [
    ...[...readable, "/proc", "/sys"].flatMap(read),
    ...listable.map((path): Grant => ({ path, access: "list" })),
    ...DEVICES.map((path): Grant => ({ path, access: "device" })),
    ...writable.map((path): Grant => ({ path, access: "write" })),
    ...writable.filter((path) => !holdsAny(path, sockets)).map((path): Grant => ({ path, access: "connect" })),
  ];
}

async function startSupervised(plan: Plan): Promise<Child> {
  const self = launcher();
  const [command, ...args] = [...self.argv, "supervise", JSON.stringify(self)];
  const { channels, ...supervisor } = await startWithChannels({ command, args, env: self.env, cwd: "/" }, 2);
  const [control, input] = channels;
  const exited = Promise.all([supervisor.exited, textOf(control!)]).then(([exit, report]) => {
    for (const channel of channels) channel.destroy();
    if (!report) return exit;
    const signal = signalName(Number(report) & 0x7f);
    return signal ? { exitCode: null, signal } : { exitCode: Number(report) >> 8, signal: null };
  });
  const kill: Child["kill"] = (signal) =>
    void (control!.writable && control!.write(Uint8Array.of(constants.signals[signal])));
  await sendWhole(input!, JSON.stringify(plan));
  return { ...supervisor, exited, kill, keeper: Promise.resolve(supervisor.pid) };
}
