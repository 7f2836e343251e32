import type { Message } from "../acp/link.ts";
import { type Preset, PRIVATE_CONFIG, PRIVATE_HOME, within } from "./preset.ts";

export const cursor: Preset = {
  name: "cursor",
  title: "Cursor CLI",
  command: "agent",
  args: ["acp"],
  aliases: ["cursor-agent"],
  variables: ["CURSOR_*"],
  login: "set CURSOR_API_KEY, or run `agent login`",
  state: [
    {
      ...PRIVATE_HOME,
      logins: [".cursor/auth.json"],
      settings: [...PRIVATE_HOME.settings!, ".cursor/cli-config.json"],
    },
    { ...PRIVATE_CONFIG, logins: ["cursor/auth.json"] },
  ],
  checkout: {
    settings: within(".cursor", "hooks.json", "mcp.json", "cli.json"),
    instructions: [["AGENTS.md"]],
    distrust: (_run, { found }) => ({ hidden: found }),
  },
  extension: {
    // It takes up the login that `agent login` stored, or the key that the agent was started with.
    unattendedSignIn: { cursor_login: [] },
    answer: (method, params) =>
      method.startsWith("cursor/") ? { reply: { outcome: outcomeOf(method, params) }, plan: params.todos } : undefined,
  },
};

/** Cursor waits for each of these, so each gets an answer that lets the turn go on. */
function outcomeOf(method: string, params: Message): object {
  switch (method) {
    case "cursor/ask_question":
      return { outcome: "skipped", reason: "Nobody is there to answer. Use your best judgement." };
    case "cursor/create_plan":
      return { outcome: "accepted" };
    case "cursor/update_todos":
      return { outcome: "accepted", todos: params.todos ?? [] };
    case "cursor/task":
      return { outcome: "completed", agentId: params.agentId, durationMs: params.durationMs };
    default:
      return { outcome: "rejected", reason: "This client does not support it." };
  }
}
