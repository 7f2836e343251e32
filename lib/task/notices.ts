import { dirname } from "node:path";
import process from "node:process";
import { quote } from "../base/errors.ts";
import { resolveUserPath } from "../base/paths.ts";
import { checkoutOf } from "../git/layout.ts";
import { askGitNow } from "../git/run.ts";
import { statOf } from "../sandbox/links.ts";
import type { Plan } from "./plan/plan.ts";

/** What the user should know before a plan is put in force: keys that do less than they seem to. */
export function noticesOf(
  { asked: { denyPath = [], env = [], cwd: named }, cwd, checkout, writeRoots, skills }: Plan,
): string[] {
  const unset = env.filter((item) => !/[=*]/.test(item) && process.env[item] === undefined);
  const denials = denyPath.flatMap((written) => {
    const found = [".", checkout ? named : cwd].map((from) => resolveUserPath(written, from)).filter(statOf);
    if (found.length === 0) {
      return `--deny-path ${quote(written)} names nothing that is there now. It takes a path, and no pattern`;
    }
    return found.some((path) => isTracked(path, writeRoots))
      ? `${quote(written)} is hidden, but git's history still holds it`
      : [];
  });
  return [
    ...skills.warnings.map(({ path, message }) => `${path}: ${message}`),
    ...unset.map((name) => `--env ${name} passes nothing on: you have no such variable`),
    ...denials,
  ];
}

function isTracked(path: string, writeRoots: string[]): boolean {
  const cwd = checkoutOf(dirname(path));
  return Boolean(
    cwd &&
      askGitNow({ cwd, env: {}, untrusted: [cwd, ...writeRoots] }, ["--literal-pathspecs", "ls-files", "--", path]),
  );
}
