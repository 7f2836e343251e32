// From what a failed command printed to the flags that would give it what it reached for.
import { homedir } from "node:os";
import { resolve } from "node:path";
import process from "node:process";
import { forShell } from "../base/errors.ts";
import { isInside } from "../base/paths.ts";
import { ancestorsOf, isInsideAny, outermost, statOf, trace } from "../sandbox/links.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";

const MAX_CLUES = 200;
const MAX_REMEDIES = 3;
/** In quotes, where it may hold spaces, or bare. */
const PATH = /(?<=["'`‘])\/[^\n"'`’]+(?=["'`’])|(?<![\w/.~-])(?:~|\.\.)?\/[^\s"'`‘’:;,()<>[\]]+/g;
const NAME = /\b[A-Z][A-Z0-9]*_[A-Z0-9_]+\b/g;
/** The command chooses what it prints, so what looks like a credential is never offered. */
export const CREDENTIAL =
  /key|token|secret|passw|credential|auth|login|cookie|_URL$|_DSN$|\.(ssh|gnupg|aws|azure|kube|docker|netrc|npmrc|pypirc|pgpass|env|pem)\b|\/(gh|gcloud)(\/|$)/i;
const REFUSED_WRITE = /read-only file system|permission denied|cannot (create|touch)|EROFS|EACCES/i;

/** Guesses: a command may name a path or a variable for another reason. Only what exists outside is offered. */
export function remediesFor(output: string, { layout, policy, env }: Sandbox): string[] {
  const names = [...new Set(output.match(NAME))].filter((name) =>
    process.env[name] && env[name] === undefined && !CREDENTIAL.test(name)
  );
  const variables = names.map((name) => `--env ${name}`);
  if (!layout) return variables.slice(0, MAX_REMEDIES);
  const home = trace(homedir()).real;
  const isUseful = (path: string): boolean =>
    !isInside(home, path) && !CREDENTIAL.test(path) && !/^\/(tmp|var|run|mnt|srv|home)?$/.test(path) &&
    !isInsideAny(path, [...layout.hidden, ...policy.denyPaths]);
  const [read, write] = [[] as string[], [] as string[]];
  for (const line of output.split("\n").filter((line) => line.includes("/")).slice(-MAX_CLUES)) {
    for (const { 0: written, index } of line.matchAll(PATH)) {
      const { real, stats } = trace(resolve(policy.cwd, written.replace(/^~/, home).replace(/(?<=\w)\.$/, "")));
      if (isInsideAny(real, layout.writable)) continue;
      const isReadable = isInsideAny(real, layout.readable);
      if (stats && !isReadable) read.push(real);
      // The path that starts a line is that of the program which complains.
      else if (index > 0 && REFUSED_WRITE.test(line)) {
        write.push([real, ...ancestorsOf(real)].find(statOf)!);
      }
    }
  }
  const flags = (flag: string, paths: string[]): string[] =>
    outermost(paths.filter(isUseful)).map((path) => `${flag} ${forShell(path)}`);
  // The flag replaces the write roots, so those in force are named again.
  const kept = policy.writeRoots.map((root) => `--write-root ${forShell(root)}`);
  // With none, the user asked for no writing.
  const writing = kept.length ? flags("--write-root", write).map((flag) => [...kept, flag].join(" ")) : [];
  return [...flags("--read-root", read), ...writing, ...variables].slice(0, MAX_REMEDIES);
}
