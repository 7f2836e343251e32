// Tries a project's own tools in the sandbox. They are never run outside it: a checkout can choose what they start.
import { basename, join } from "node:path";
import { forShell, messageOf } from "../base/errors.ts";
import { KIB } from "../base/text.ts";
import { checkoutOf } from "../git/layout.ts";
import { entriesOf, isInsideAny, linksIn, readSmallFile, statOf, trace } from "../sandbox/links.ts";
import { findCommand } from "../sandbox/process.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { execute } from "./exec.ts";
import { remediesFor } from "./remedies.ts";

/** Commands that change nothing and need no network, by the files that show a project to use them. */
const TRIALS: [line: string, files: string[]][] = [
  ["node --version", ["package.json"]],
  ["npm config get registry", ["package-lock.json"]],
  ["pnpm store path", ["pnpm-lock.yaml"]],
  ["yarn --version", ["yarn.lock"]],
  ["bun --version", ["bun.lock", "bun.lockb"]],
  ["deno --version", ["deno.json", "deno.jsonc"]],
  ["python3 --version", ["pyproject.toml", "requirements.txt", "setup.py"]],
  [".venv/bin/python --version", [".venv/pyvenv.cfg"]],
  ["venv/bin/python --version", ["venv/pyvenv.cfg"]],
  ["uv cache dir", ["uv.lock"]],
  ["poetry --version", ["poetry.lock"]],
  ["go list -m", ["go.mod"]],
  ["cargo metadata --offline --no-deps --format-version 1", ["Cargo.toml"]],
  ["java -version", ["pom.xml", "build.gradle", "build.gradle.kts"]],
  ["mvn --version", ["pom.xml"]],
  ["make --version", ["Makefile"]],
];
const GIT_TRIAL = "git --no-optional-locks status --porcelain --untracked-files=no";
const MAX_SHOWN_LINES = 3;

export interface Trial {
  /** The tool, or the linked package. */
  name: string;
  status: "ok" | "note" | "problem";
  message: string;
}

/** The command lines that the project in `cwd` calls for. */
export function trialsIn(cwd: string): string[] {
  const lines = TRIALS.filter(([, files]) => files.some((file) => statOf(join(cwd, file)))).map(([line]) => line);
  const top = checkoutOf(cwd);
  // A stray `.git` is no repository in the user's shell either.
  const isRepository = top && (statOf(join(top, ".git"))?.isFile() || statOf(join(top, ".git/HEAD")));
  return isRepository ? [GIT_TRIAL, ...lines] : lines;
}

export async function tryCommand(line: string, sandbox: Sandbox, signal: AbortSignal): Promise<Trial> {
  const [name, ...args] = line.split(" ") as [string, ...string[]];
  const program = findCommand(name.includes("/") ? join(sandbox.policy.cwd, name) : name);
  if (!program) return { name, status: "note", message: "it is not installed, so no agent can run it" };
  const { exitCode, output } = await execute(sandbox, { command: name, args }, signal)
    .catch((error) => ({ exitCode: 1, output: messageOf(error) }));
  if (exitCode === 0) return { name, status: "ok", message: "works in the sandbox" };
  // A wrapper script fails over a variable without naming it, but its text does.
  const script = readSmallFile(program).slice(0, 16 * KIB);
  const variables = script.startsWith("#!") ? script.match(/(?<=\$\{?)\w+/g) ?? [] : [];
  const remedies = remediesFor(`${output}\n${variables.join(" ")}`, sandbox);
  const fix = remedies.length
    ? `Try ${remedies.join(", or ")}`
    : "If it works in your shell, give it what it lacks with --read-root or --env";
  const said = output.trim().split("\n").slice(0, MAX_SHOWN_LINES).join("\n");
  return { name, status: "problem", message: `\`${line}\` fails in the sandbox: ${said}\n${fix}` };
}

/** As `npm link` and `file:` dependencies leave them. No link in a checkout is followed unasked. */
export function unreachablePackages({ layout, policy: { cwd } }: Sandbox): Trial[] {
  const modules = join(cwd, "node_modules");
  const scopes = entriesOf(modules).filter((path) => basename(path).startsWith("@"));
  return [modules, ...scopes].flatMap(linksIn).flatMap((link): Trial[] => {
    const { real, stats } = trace(link);
    if (!layout || !stats || isInsideAny(real, layout.readable)) return [];
    const message = `it is a link that leads out of the roots\nTry --read-root ${forShell(real)}`;
    return [{ name: link.slice(cwd.length + 1), status: "problem", message }];
  });
}
