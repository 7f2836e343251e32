// Starts bubblewrap where it cannot reach outside abstract sockets, which sharing the network would allow.
import { closeSync, openSync } from "node:fs";
import { Failure, quote } from "../../base/errors.ts";
import { IS_BUN } from "../../runtime/host.ts";
import { launcher, OWN_IMAGE, ownsProcess } from "../../runtime/self.ts";
import { type BubblewrapOrder, OPTIONS_DESCRIPTOR, type SelfBind } from "../launcher/plan.ts";
import { type Child, type Exit, killGroup, sendWhole, signalName, startWithChannels, textOf } from "../process.ts";

type Started = ReturnType<typeof startWithChannels>;

/** Mounts for the launcher to make first. */
export interface Prelude {
  selfBinds: SelfBind[];
  /** Those of a bubblewrap around the launcher, which give it the right to mount. */
  options: string[];
}

/** Bubblewrap's own limit is 9,000, and a few are added below. */
const MAX_ARGUMENTS = 8990;

/** The kernel stacks only 16 rulesets, so this process takes its own once. */
let scoped: Promise<void> | undefined;

/**
 * Our command on Bun has FFI, so it takes the scope itself: its programs then need no launcher, and share their
 * abstract sockets. That cannot be undone, so it is not done to a program that uses the library. Tells whether it was.
 */
export async function scopeOurselves(): Promise<boolean> {
  if (!IS_BUN || !ownsProcess()) return false;
  await (scoped ??= import("../launcher/landlock.ts").then((landlock) => landlock.scopeAbstractSockets()));
  return true;
}

/**
 * The options go through a descriptor. On the command line everyone would see the variables, and in the environment
 * one such as LD_PRELOAD would act on bubblewrap itself, outside the sandbox.
 */
export async function startBubblewrap(
  bwrap: string,
  options: string[],
  argv: string[],
  prelude?: Prelude,
): Promise<Child> {
  if (options.length + argv.length > MAX_ARGUMENTS) {
    const why = `its folders, hidden paths, variables and arguments take over ${MAX_ARGUMENTS} of bubblewrap's words`;
    throw new Failure("sandbox_unavailable", `Cannot start ${quote(argv[0])}: ${why}; list a folder for many paths`);
  }
  const order: BubblewrapOrder = {
    argv: [bwrap, "--args", `${OPTIONS_DESCRIPTOR}`, "--", ...argv],
    options: [...options, "--info-fd", "3", "--sync-fd", "4", ""].join("\0"),
    isScoped: await scopeOurselves(),
  };
  const { channels, ...child } =
    await (prelude ? startAfter(prelude, order) : order.isScoped ? startDirectly(order) : startThroughLauncher(order));
  const [info, alive] = channels;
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
  return { ...child, exited, kill, keeper: leader };
}

async function startDirectly({ argv: [command, ...args], options }: BubblewrapOrder): Started {
  const descriptor = (await import("../launcher/kernel.ts")).fileInMemory(options);
  return startWithChannels({ command, args, cwd: "/" }, 2, [descriptor]).finally(() => closeSync(descriptor));
}

function startThroughLauncher(order: BubblewrapOrder): Started {
  const { argv: [command, ...args], env } = launcher();
  return sendOrder(startWithChannels({ command, args: [...args, "bubblewrap"], cwd: "/", env }, 3), order);
}

/** A process with threads cannot make a user namespace, so another bubblewrap starts the launcher in one. */
function startAfter({ selfBinds, options }: Prelude, order: BubblewrapOrder): Started {
  const { argv: [image, ...args], env } = launcher();
  // There /proc/self/exe is bubblewrap, so our own goes as a descriptor.
  const shared = image === OWN_IMAGE ? [openSync(image, "r")] : [];
  const path = image === OWN_IMAGE ? `/proc/self/fd/${OPTIONS_DESCRIPTOR + 1}` : image;
  const outer = [...options, "--die-with-parent", "--dev-bind", "/", "/", "--", path, ...args, "bubblewrap"];
  const starting = startWithChannels({ command: order.argv[0], args: outer, cwd: "/", env }, 3, shared);
  return sendOrder(starting, { ...order, selfBinds }).finally(() =>
    shared.forEach((descriptor) => closeSync(descriptor))
  );
}

async function sendOrder(starting: Started, order: BubblewrapOrder): Started {
  await sendWhole((await starting).channels[2]!, JSON.stringify(order));
  return starting;
}

/** Bubblewrap reports a signal as a shell does, so an exit code that says the same cannot be told from it. */
function withSignal(exit: Exit): Exit {
  const signal = signalName((exit.exitCode ?? 0) - 128);
  return signal ? { exitCode: null, signal } : exit;
}
