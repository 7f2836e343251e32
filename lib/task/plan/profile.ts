// Which profile a name means, and how its agent is reached.
import type { Remote } from "../../acp/remote_link.ts";
import { presetNamed, presetOfCommand, PRESETS } from "../../agents/presets.ts";
import { quote, UsageError } from "../../base/errors.ts";
import { resolveUserPath } from "../../base/paths.ts";
import { suggest } from "../../base/spelling.ts";
import { type AgentConfig, agentSchema } from "../../config/agent_schema.ts";
import type { Config } from "../../config/schema.ts";
import { validate } from "../../config/validate.ts";
import { findCommand } from "../../sandbox/process.ts";
import type { Task } from "../schema.ts";
import { checkedRemote } from "./endpoints.ts";

export interface Launch {
  /** The preset's name. */
  preset?: string;
  /** A name on PATH, an absolute path, or `npx` (also when a preset's own command is not installed). */
  command: string;
  args: string[];
  /** Set for an agent that runs elsewhere. `command` is then empty. */
  remote?: Remote;
}

/** The config's profiles, then each preset that none of them shadows. Names ignore case, and the first wins. */
export function agentNames(config: Config): string[] {
  const names = [...config.acp.agents, ...PRESETS].map(({ name }) => name);
  const folded = names.map((name) => name.toLowerCase());
  return names.filter((_, index) => folded.indexOf(folded[index]!) === index);
}

export function configuredAgent(config: Config, name: string): AgentConfig | undefined {
  return config.acp.agents.find((agent) => agent.name.toLowerCase() === name.trim().toLowerCase());
}

/** With neither an agent nor a text, what is planned is a plain command, under the default policy. */
export function profileFor(config: Config, { agent, task }: Task): AgentConfig {
  if (agent) return profileNamed(config, agent);
  if (agent === undefined && task === undefined) {
    return validate(agentSchema, { name: "default", command: "sh" }, "profile");
  }
  throw new UsageError("agent is missing: name one in the task, or pass --agent");
}

export function profileNamed(config: Config, name: string): AgentConfig {
  const entry = configuredAgent(config, name) ??
    (presetNamed(name) && validate(agentSchema, { name: name.toLowerCase() }, "preset"));
  if (!entry) throw new UsageError(`Unknown agent ${quote(name)}: ${suggest(name, agentNames(config))}`);
  if (!entry.enable) throw new UsageError(`Cannot use agent ${quote(name)}: its profile has enable: false`);
  return entry;
}

export function launchOf(entry: AgentConfig): Launch {
  const { name, command, url } = entry;
  const invalid = (problem: string): UsageError => new UsageError(`Invalid profile ${quote(name)}: ${problem}`);
  const named = entry.preset === undefined ? undefined : presetNamed(entry.preset);
  if (entry.preset !== undefined && !named) {
    throw invalid(`unknown preset ${quote(entry.preset)}; ${suggest(entry.preset, PRESETS.map(({ name }) => name))}`);
  }
  if (url !== undefined) {
    if (command !== undefined) throw invalid("it has both command and url; keep one");
    return { preset: named?.name, command: "", args: [], remote: checkedRemote(url, entry.headers) };
  }
  // As in the Go program, arguments are trimmed and blank ones dropped.
  const args = entry.args?.map((arg) => arg.trim()).filter(Boolean);
  if (command !== undefined) {
    const located = command.includes("/") ? resolveUserPath(command) : command;
    return { preset: (named ?? presetOfCommand(command, args ?? []))?.name, command: located, args: args ?? [] };
  }
  const preset = named ?? presetNamed(name);
  if (!preset) throw invalid("it needs a command, a preset or a url");
  const { npm } = preset;
  if (!npm || findCommand(preset.command)) {
    return { preset: preset.name, command: preset.command, args: args ?? preset.args };
  }
  return { preset: preset.name, command: "npx", args: ["-y", `${npm.name}@${npm.version}`, ...args ?? preset.args] };
}
