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
  return agentNames(config).map((name) => {
    const known = {
      name,
      source: configuredAgent(config, name) ? "config" : "preset",
      preset: "",
      command: "",
    } as const;
    const unavailable = { can_start: false, status: "unavailable" } as const;
    try {
      const entry = profileNamed(config, name);
      const { preset, command, args, remote } = launchOf(entry);
      const launch = { ...known, preset: preset ?? "", command };
      if (remote) {
        return { ...launch, command: new URL(remote.url).host, can_start: true, status: "remote", problem: "" };
      }
      if (!findCommand(command, entry.env.PATH)) {
        return { ...launch, ...unavailable, problem: `command ${quote(command)} not found` };
      }
      if (command !== "npx") return { ...launch, can_start: true, status: "installed", problem: "" };
      return {
        ...launch,
        command: `npx ${args.find((arg) => !arg.startsWith("-"))}`,
        can_start: true,
        status: "npx",
        problem: "",
      };
    } catch (error) {
      return { ...known, ...unavailable, problem: messageOf(error) };
    }
  });
}
