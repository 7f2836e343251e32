import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { Failure, messageOf, quote } from "../base/errors.ts";
import type { Backend, Enforcer } from "./backends/backend.ts";
import { chooseBackend } from "./backends/choose.ts";
import { confinedVariables, inheritedVariables, withLoopbackUnproxied } from "./environment.ts";
import { locateCommand } from "./installation.ts";
import { type Layout, layOut, type Reach } from "./layout.ts";
import { inOneLook, isInsideAny, statOf, trace } from "./links.ts";
import { type Child, type Program, startProcess } from "./process.ts";
import { makeRunFolder } from "./run_folder.ts";
import type { Denial, Sandbox, SandboxRequest } from "./sandbox.ts";
import { toolVariables } from "./toolchains/find.ts";
import { mergeLayers, type Provided, provideToolchains } from "./toolchains/provide.ts";

/** Knows which places run later with the user's rights, and puts back what no backend could keep from changing. */
export interface Guard<Found extends Reach> {
  survey(request: SandboxRequest, env: Record<string, string>): Found;
  /** Runs before any program does. */
  watch(found: Found, run: Run<Found>): Promise<Watch>;
}

export interface Run<Found> {
  backend: Backend;
  runFolder: string;
  /** For a guard that has changed a file since the survey. */
  lookAgain(): Found;
}

export interface Watch {
  /** Every program is started through this. */
  follow(start: () => Promise<Child>): Promise<Child>;
  /** Runs once all have ended. */
  close: Cleanup;
}

type Cleanup = () => Denial[] | void | Promise<Denial[] | void>;

const UNCONFINED: Enforcer = { start: startProcess, allowsNesting: () => Promise.resolve(true) };

/** Throws a `Failure` with the code `sandbox_unavailable` if the policy cannot be enforced here. */
export async function assembleSandbox<Found extends Reach>(
  request: SandboxRequest,
  guard: Guard<Found>,
): Promise<Sandbox> {
  const cleanups: Cleanup[] = [];
  let closing: Promise<Denial[]> | undefined;
  const close = (): Promise<Denial[]> => closing ??= cleanUp(cleanups);
  try {
    return {
      ...await assemble(request, guard, cleanups),
      close,
      [Symbol.asyncDispose]: async () => void await close(),
    };
  } catch (error) {
    await close();
    throw error;
  }
}

async function assemble<Found extends Reach>(
  asked: SandboxRequest,
  guard: Guard<Found>,
  cleanups: Cleanup[],
): Promise<Omit<Sandbox, "close" | typeof Symbol.asyncDispose>> {
  // A backend's trial is another process, so it runs while we look at the folders.
  const choosing = asked.backend === "off" ? undefined : chooseBackend(asked.backend, asked.writeRoots);
  choosing?.catch(() => {/* It is awaited below. */});
  const { path: folder, remove } = makeRunFolder();
  cleanups.push(remove);
  const temp = join(folder, "tmp");
  mkdirSync(temp, 0o700);
  for (const path of asked.statePaths ?? []) if (!statOf(path)) makeStatePath(path);
  const furnished = await asked.furnish?.(folder);
  if (furnished) cleanups.push(furnished.close);
  const request = {
    ...asked,
    privatePaths: [temp, ...asked.privatePaths ?? [], ...furnished?.privatePaths ?? []],
    readPaths: [...asked.readPaths ?? [], ...furnished?.readPaths ?? []],
  };
  let env = withLoopbackUnproxied({
    // A first-level bash whose stdin is a socket takes itself for a remote login, and runs ~/.bashrc.
    SHLVL: "1",
    ...choosing && confinedVariables(temp),
    ...!request.withoutToolchains && toolVariables(request.isSecret),
    ...inheritedVariables(request.inheritEnv),
    ...Object.fromEntries(["TMPDIR", ...request.tempVariables ?? []].map((name) => [name, temp])),
    ...request.env,
    ...furnished?.env,
  });
  const look = (): [Found, Layout | undefined] =>
    inOneLook(() => {
      const found = guard.survey(request, env);
      return [found, choosing && layOut(request, found, env)];
    });
  let [found, layout] = look();
  const backend = await choosing;
  let enforcer = UNCONFINED;
  let provided: Provided | undefined;
  if (backend && layout) {
    const provide = provideToolchains(backend, layout, folder, temp);
    const watch = await guard.watch(found, {
      backend,
      runFolder: folder,
      lookAgain: () => ([found, layout] = look())[0],
    });
    cleanups.push(watch.close);
    const own = [...backend.code.map((path) => trace(path).real), ...backend.protectsInsideRoots ? [folder] : []];
    layout.sealed.push(...own.filter((path) => isInsideAny(path, found.changeable)));
    ({ env } = provided = await provide(layout, { ...env, ...found.env }));
    const { start, allowsNesting, merge } = backend.enforce(layout, folder, temp, provided.view);
    cleanups.push(() => mergeLayers(provided!.merged, merge));
    enforcer = { start: (program) => watch.follow(() => start(program)), allowsNesting };
  }
  const running = new Set<Promise<Child>>();
  let isOpen = true;
  cleanups.push(async () => {
    isOpen = false;
    await Promise.allSettled(
      [...running].map((starting) => starting.then((child) => (child.kill("SIGKILL"), child.exited))),
    );
  });
  return {
    backend: backend?.name ?? "off",
    env,
    policy: { ...found.policy, layers: provided?.merged, inForce: true },
    layout,
    notices: provided?.notices ?? [],
    allowsNesting: enforcer.allowsNesting,
    async start(program) {
      if (!isOpen) throw new Failure("start_failed", `Cannot start ${quote(program.command)}: the run has ended`);
      const starting = enforcer.start(prepare(program, request, env, layout));
      running.add(starting);
      starting.then((child) => child.exited).catch(() => {/* The caller gets it. */}).then(() =>
        running.delete(starting)
      );
      return await starting;
    },
  };
}

/** Only what exists can be made writable. A name with an extension is taken for a file that the agent can do without. */
function makeStatePath(path: string): void {
  if (!/\.(json|toml|ya?ml)$/.test(path)) mkdirSync(path, { recursive: true, mode: 0o700 });
}

/** Checks here what a backend could only report as an exit code. */
function prepare(
  program: Program,
  request: SandboxRequest,
  base: Record<string, string>,
  layout?: Layout,
): Required<Program> {
  const refuse = (why: string): Failure =>
    new Failure("start_failed", `Cannot start ${quote(program.command)}: ${why}`);
  const { args, cwd = request.cwd } = program;
  const variables = Object.entries({ ...base, ...program.env }).filter(([name, value]) =>
    !request.isSecret?.(name, value)
  );
  // A null character would end one of bubblewrap's options and begin another.
  if ([program.command, cwd, ...args, ...variables.flat()].some((text) => text.includes("\0"))) {
    throw refuse("its arguments or variables hold a null character");
  }
  const badName = variables.find(([name]) => !/^[^=]+$/.test(name));
  if (badName) throw refuse(`${quote(badName[0])} is not a name for a variable`);
  const env = Object.fromEntries(variables);
  if (!trace(cwd).stats?.isDirectory()) throw refuse(`the folder ${quote(cwd)} does not exist`);
  const command = locateCommand(program.command, cwd, env);
  if (!command) throw refuse("command not found");
  if (layout && !isInsideAny(trace(command).real, layout.readable)) {
    throw refuse(`${quote(trace(command).real)} is outside the sandbox; add its folder to read_roots`);
  }
  return { command, args, cwd, env };
}

/** Runs every step, last first, even if one fails. */
async function cleanUp(cleanups: Cleanup[]): Promise<Denial[]> {
  const denials: Denial[] = [];
  for (const cleanup of cleanups.toReversed()) {
    try {
      denials.push(...await cleanup() ?? []);
    } catch (error) {
      denials.push({ action: "clean up", target: "the sandbox", reason: messageOf(error) });
    }
  }
  return denials;
}
