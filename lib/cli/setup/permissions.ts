import { dirname } from "node:path";
import process from "node:process";
import { forShell } from "../../base/errors.ts";
import { configFile } from "../../config/file.ts";
import { loadConfig } from "../../config/load.ts";
import { EVERY_HOST, type Needs } from "../../runtime/permissions.ts";
import { outermost, trace } from "../../sandbox/links.ts";
import { contextOf } from "../../task/context.ts";
import { type Command, type CommandUnknownOpts, configFlag, warnedOf } from "../command.ts";
import { print, printable, printJson } from "../output.ts";
import { type Flags, needsOf } from "./needs.ts";

/** As deno.json spells one: `true` grants all. */
type PermissionSet = Record<string, true | string[]>;

/** `permissions`. `program` is a fresh one, to parse `words` with. */
export async function printPermissions(
  program: Command,
  words: string[],
  { config, json }: { config?: string; json?: boolean },
): Promise<void> {
  const command = await commandIn(program, words.length ? words : ["doctor"]);
  const file = configFlag(command) ?? config;
  const flags = command.opts() as Flags;
  // `init` alone runs before there is a config to load.
  const set = permissionSet(
    command.name() === "init"
      ? [{ write: [dirname(configFile(file).path)] }]
      : await needsOf(namesOf(command), command.args, flags, await contextOf(warnedOf(await loadConfig(file)), flags)),
  );
  if (json) printJson({ flags: flagsOf(set), permissions: set });
  else print(`${printable(flagsOf(set).map(forShell).join(" "))}\n`);
}

/** Parses a command line, and stops before its action. */
function commandIn(program: Command, words: string[]): Promise<CommandUnknownOpts> {
  return new Promise((resolve, reject) => {
    program.hook("preAction", (_, command) => new Promise(() => resolve(command)));
    program.parseAsync(words, { from: "user" }).catch(reject);
  });
}

function namesOf(command: CommandUnknownOpts): string[] {
  return command.parent ? [...namesOf(command.parent), command.name()] : [];
}

function permissionSet(needs: Needs[]): PermissionSet {
  const all = (key: "read" | "write" | "net"): string[] => needs.flatMap((need) => need[key] ?? []);
  const [read, write, net] = [all("read"), all("write"), all("net")];
  const set: PermissionSet = {
    read: leastPaths([...read, ...write]),
    write: leastPaths(write, { withLinks: false }),
    net: net.includes(EVERY_HOST) || [...new Set(net)].sort(),
    // Deno lets a process list its variables, or send a signal, only with the whole permission.
    env: true,
    run: needs.some(({ run }) => run) || [],
    sys: [...net.length && process.env.NODE_EXTRA_CA_CERTS ? ["ca"] : [], "gid", "homedir", "hostname", "uid"],
  };
  return Object.fromEntries(Object.entries(set).filter(([, scope]) => scope === true || scope.length));
}

/** Deno checks a path as it is spelled, so both that and the real one are needed. */
function leastPaths(paths: string[], { withLinks = true } = {}): string[] {
  return outermost([...new Set(paths)].flatMap((path) => {
    const { real, links } = trace(path);
    return [path, real, ...withLinks ? links.map((link) => link.path) : []];
  })).sort();
}

function flagsOf(set: PermissionSet): string[] {
  return Object.entries(set).map(([name, scope]) => {
    // Deno takes `ca` in a permission set, but not in a flag.
    if (scope === true || scope.includes("ca")) return `--allow-${name}`;
    // A flag cannot hold a comma in a path, so there the folder above stands for it.
    return `--allow-${name}=${scope.map((item) => item.replace(/\/[^/]*,.*/s, "") || "/").join(",")}`;
  });
}
