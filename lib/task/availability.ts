import { messageOf, quote } from "../base/errors.ts";
import type { Config } from "../config/schema.ts";
import { findCommand } from "../sandbox/process.ts";
import { agentNames, configuredAgent, launchOf, profileNamed } from "./plan/profile.ts";

export interface Availability {
  name: string;
  source: "config" | "preset";
  preset: string;
  /** The command or host. Arguments are left out, but for an npm package's name: they may hold a key. */
  command: string;
  can_start: boolean;
  status: "installed" | "npx" | "remote" | "unavailable";
  /** Why it cannot start. */
  problem: string;
}

/** Whether each profile and preset can start, judged without starting it. */
export function agentAvailability(config: Config): Availability[] {
  return agentNames(config).map((name): Availability => {
    const source = configuredAgent(config, name) ? "config" : "preset";
    const shown = { preset: "", command: "" };
    try {
      const profile = profileNamed(config, name);
      const { preset = "", command, args, remote } = launchOf(profile);
      Object.assign(shown, { preset, command: remote ? new URL(remote.url).host : command });
      if (!remote && !findCommand(command, profile.env.PATH)) throw new Error(`command ${quote(command)} not found`);
      const status = remote ? "remote" : command === "npx" ? "npx" : "installed";
      if (status === "npx") shown.command += ` ${args.find((arg) => !arg.startsWith("-"))}`;
      return { name, source, ...shown, can_start: true, status, problem: "" };
    } catch (error) {
      return { name, source, ...shown, can_start: false, status: "unavailable", problem: messageOf(error) };
    }
  });
}
