import { Failure, messageOf, quote } from "../../base/errors.ts";
import type { Config } from "../../config/schema.ts";
import { SavedSession, savedSessions, type SessionRecord } from "../../task/saved_sessions.ts";
import { interruption } from "../interruption.ts";
import { note, print, printable, printJson, warn } from "../output.ts";
import { formatTable } from "../table.ts";

type Flags = { json?: boolean };

const stateOf = (session: SavedSession): string => session.inUse ? "running" : "idle";
const toMinute = (time = ""): string => time && `${time.slice(0, 16).replace("T", " ")}Z`;

export function list(config: Config, { json }: Flags): void {
  const sessions = savedSessions(config).map((session): Partial<SessionRecord> & { name: string; state: string } => {
    try {
      const { turns: _turns, ...record } = session.read() ?? {};
      return { name: session.name, ...record, state: stateOf(session) };
    } catch (error) {
      warn(messageOf(error));
      return { name: session.name, state: "unreadable" };
    }
  });
  if (json) return printJson({ sessions });
  if (sessions.length === 0) return note("No saved sessions. Start one with `acp spawn --session NAME`.");
  const rows = sessions.map((
    { name, agent = "", state, turn_count = 0, updated_at, cwd = "" },
  ) => [name, agent, state, String(turn_count), toMinute(updated_at), cwd]);
  print(formatTable(["NAME", "AGENT", "STATE", "TURNS", "UPDATED", "FOLDER"], rows));
}

export function show(config: Config, name: string, { json }: Flags): void {
  const session = existing(config, name);
  const record = session.read();
  if (json) return printJson({ name: session.name, ...record, state: stateOf(session) });
  print(printable(`${session.name}: ${stateOf(session)}${record ? `, with ${record.agent} in ${record.cwd}` : ""}\n`));
  const rows = record?.turns.map(({ at, status, task }) => [toMinute(at), status, task]) ?? [];
  if (rows.length > 0) print(`\n${formatTable(["WHEN", "STATUS", "TASK"], rows)}`);
}

export async function cancel(config: Config, name: string, { json }: Flags): Promise<void> {
  const session = existing(config, name);
  const cancelled = await session.cancel(interruption());
  if (json) return printJson({ name: session.name, cancelled });
  print(
    cancelled
      ? `Cancelled whatever session ${quote(session.name)} was running\n`
      : `Session ${quote(session.name)} is not running\n`,
  );
}

export async function close(config: Config, name: string, { json }: Flags): Promise<void> {
  const session = existing(config, name);
  const signal = interruption();
  await session.cancel(signal);
  await session.remove({
    signal,
    onWait: () => note(`Waiting for the run or chat that is using ${quote(session.name)} to end`),
  });
  if (json) return printJson({ name: session.name, closed: true });
  print(`Closed session ${quote(session.name)}\n`);
}

function existing(config: Config, name: string): SavedSession {
  const session = new SavedSession(config, name);
  if (session.exists || session.inUse) return session;
  throw new Failure("not_found", `There is no session ${quote(name)}: see \`mistermorph acp sessions list\``);
}
