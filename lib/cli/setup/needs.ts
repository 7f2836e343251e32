// What each command needs from Deno. For those that start programs, their plans have the answer.
import { isIP } from "node:net";
import { tmpdir } from "node:os";
import { dirname } from "node:path";
import { resolveUserPath } from "../../base/paths.ts";
import type { Batch } from "../../batch/schema.ts";
import { findId } from "../../broker/grants.ts";
import { EVERY_HOST, hostOf, type Needs } from "../../runtime/permissions.ts";
import { sandboxNeeds } from "../../guard/needs.ts";
import { searchedFolders } from "../../sandbox/process.ts";
import { skillsFolder } from "../../skills/load.ts";
import { parseSource, type Source } from "../../skills/sources/source.ts";
import { readLock } from "../../skills/store/lock_file.ts";
import { agentAvailability } from "../../task/availability.ts";
import { withIdlePlan } from "../../task/checkup.ts";
import type { Context } from "../../task/context.ts";
import { agentNeeds } from "../../task/needs.ts";
import { plan } from "../../task/plan/plan.ts";
import { offeredAgents, parentFor, planTools, type ToolsRequest } from "../../task/plan/tools.ts";
import { sandboxRequestOf } from "../../task/sandbox_request.ts";
import { sessionsFolder } from "../../task/saved_sessions.ts";
import { planFile } from "../batch/batch.ts";

/** The flags of any command, as far as they matter here. */
export type Flags = Batch & ToolsRequest & { skillsEnabled?: boolean; dest?: string; data?: string; output?: string };

/** `words` name the command, as in `["acp", "spawn"]`. */
export async function needsOf(words: string[], args: string[], flags: Flags, context: Context): Promise<Needs[]> {
  const own = await commandNeeds(words.slice(0, 2).join(" "), args, flags, context);
  return [{ read: [context.config.file], write: paths(flags.events) }, ...own];
}

async function commandNeeds(command: string, args: string[], flags: Flags, context: Context): Promise<Needs[]> {
  const { config } = context;
  const [first] = args;
  const destination = (): string => flags.dest === undefined ? skillsFolder(config) : resolveUserPath(flags.dest);
  const skills = async ({ skillsDir = [] }: Flags = flags): Promise<Needs> => {
    const { roots, found } = await context.library(skillsDir);
    return { read: [...roots, ...[...found.values()].flatMap(({ folder, fileTarget }) => paths(folder, fileTarget))] };
  };
  switch (command) {
    case "acp spawn":
    case "acp chat":
      return [await skills(), ...agentNeeds(await plan({ ...flags, task: first }, context), context)];
    case "acp exec":
      return [await skills(), ...agentNeeds(await plan(flags, context), context)];
    case "acp batch": {
      // The results' lock lies beside them, and every batch saves the work in copies that a killed one left.
      const all: Needs[] = [{ read: paths(first), write: [...paths(flags.out).map(dirname), config.file_state_dir] }];
      for (const { plan, events } of await planFile(first!, flags, context)) {
        all.push(await skills(plan.asked), ...agentNeeds(plan, context), { write: paths(events) });
      }
      return all;
    }
    case "acp agents":
      return [{
        read: [
          ...searchedFolders(),
          ...paths(...config.acp.agents.map(({ command }) => command?.includes("/") && command)),
        ],
      }];
    case "acp sessions":
      return [{ write: [sessionsFolder(config)], run: true }];
    case "doctor": {
      const usable = agentAvailability(config)
        .filter(({ source, status, can_start }) => source === "config" ? can_start : status === "installed");
      const agents = [undefined, flags.agent ?? usable.map(({ name }) => name)].flat()
        .map((name) => withIdlePlan(name, context, (plan) => agentNeeds(plan, context)));
      return [{ read: searchedFolders(), run: true }, await skills(), ...(await Promise.all(agents)).flat()];
    }
    case "run":
    case "mcp": {
      const tools = await planTools({ ...flags, task: first ?? flags.task, isForHost: command === "mcp" }, context);
      const agents = offeredAgents(config)
        .map(async (profile) =>
          agentNeeds(await plan({ agent: profile.name }, context, parentFor(profile, tools)), context)
        );
      const net = command === "run" || config.tools.url_fetch.enabled ? [EVERY_HOST] : [];
      const own = sandboxNeeds(sandboxRequestOf(tools, context));
      return [{ read: tools.spelledPaths, net }, await skills(), own, ...(await Promise.all(agents)).flat()];
    }
    case "fetch":
      return [ofFetch(first!, flags, context)];
    case "tools":
      return [await skills(), { read: paths(".") }];
    case "skills list":
    case "skills show":
      return [await skills()];
    case "skills lint":
      return [await skills(), { read: paths(...args) }];
    case "skills verify":
      return [{ read: [destination()] }];
    case "skills new":
      return [{ write: [destination()] }];
    case "skills remove":
      return ofSources([], destination());
    case "skills install":
      return [...ofSources([parseSource(first)], destination()), { read: paths(first) }];
    case "skills update":
    case "skills sync":
      return ofSources([...readLock(destination()).values()].map(({ source }) => source), destination());
    default:
      return [];
  }
}

function paths(...spelled: (string | false | undefined)[]): string[] {
  return spelled.flatMap((path) => path ? [resolveUserPath(path)] : []);
}

function ofFetch(url: string, flags: Flags, { config }: Context): Needs {
  const id = findId(Object.keys(config.auth_profiles), String(flags.authProfile ?? ""));
  const { follow_redirects, allow_proxy } = id ? config.auth_profiles[id]!.allow : config.guard.network.url_fetch;
  // We connect to the address that a name resolves to, and Deno checks that address.
  const isAddress = isIP(URL.parse(url)?.hostname.replace(/^\[|\]$/g, "") ?? "") > 0;
  return {
    read: paths(flags.data?.startsWith("@") && flags.data.slice(1)),
    write: paths(flags.output).map(dirname),
    net: follow_redirects || allow_proxy || !isAddress ? [EVERY_HOST] : [hostOf(url)],
  };
}

/** A lock's holder is looked for with a signal, which takes `run`. */
function ofSources(sources: Source[], destination: string): Needs[] {
  const ofSource = ({ type, location }: Source): Needs => ({
    read: type === "local" ? [location] : type === "git" ? searchedFolders() : [],
    write: type === "git" ? [tmpdir()] : [],
    net: type === "url" ? [EVERY_HOST] : [],
  });
  return [{ write: [destination], run: true }, ...sources.map(ofSource)];
}
