import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod";
import { writeFileAtomically } from "../base/atomic_write.ts";
import { Failure, forShell, messageOf, quote, UsageError } from "../base/errors.ts";
import { acquireLock, isLocked, type Lock, type LockOptions, removeIfEmpty } from "../base/lock.ts";
import type { Config } from "../config/schema.ts";

const RECORD_VERSION = 1;
const MAX_TURNS_KEPT = 100;
const CANCEL_POLL_MS = 100;
const NAME = /^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.-]{0,63}$/u;

const turnSchema = z.object({ at: z.string(), task: z.string(), status: z.string() });

const recordSchema = z.object({
  version: z.literal(RECORD_VERSION, "it was written by a newer release; upgrade mistermorph"),
  name: z.string(),
  agent: z.string(),
  cwd: z.string(),
  /** The agent's own id for the conversation. */
  session_id: z.string(),
  created_at: z.string(),
  updated_at: z.string(),
  turn_count: z.number(),
  turns: z.array(turnSchema),
});

export type SessionRecord = z.output<typeof recordSchema>;
export type SavedTurn = z.output<typeof turnSchema>;

export function sessionsFolder(config: Config): string {
  return join(config.file_state_dir, "acp_sessions");
}

export function savedSessions(config: Config): SavedSession[] {
  const folder = sessionsFolder(config);
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => NAME.test(name)).sort() : [];
  return names.map((name) => new SavedSession(config, name)).filter((session) => session.exists || session.inUse);
}

/** A named conversation on disk: our record, the agent's own state, and the lock that makes runs take turns. */
export class SavedSession {
  readonly name: string;
  readonly agentState: string;
  readonly #folder: string;
  readonly #record: string;
  readonly #lock: string;
  readonly #cancelRequest: string;
  #held?: Lock;

  constructor(config: Config, name: string) {
    if (!NAME.test(name)) {
      throw new UsageError(`Invalid session name ${quote(name)}: use up to 64 letters, digits, "_", "." and "-"`);
    }
    // Folded, so that a name means the same on every file system.
    this.name = name.normalize().toLowerCase();
    this.#folder = join(sessionsFolder(config), this.name);
    this.#record = join(this.#folder, "session.json");
    this.#lock = join(this.#folder, "lock");
    this.#cancelRequest = join(this.#folder, "cancel");
    this.agentState = join(this.#folder, "agent");
  }

  get exists(): boolean {
    return existsSync(this.#record);
  }

  get inUse(): boolean {
    return isLocked(this.#lock);
  }

  read(): SessionRecord | undefined {
    if (!this.exists) return undefined;
    try {
      return recordSchema.parse(JSON.parse(readFileSync(this.#record, "utf8")));
    } catch (cause) {
      const reason = cause instanceof z.ZodError ? cause.issues[0]!.message : messageOf(cause);
      throw new Failure("session_lost", `Cannot read session ${quote(this.name)} from ${this.#record}: ${reason}`, {
        cause,
      });
    }
  }

  /** The agent's id for the conversation, if there is one to continue. It stays with its agent and its folder. */
  idFor({ agent, cwd }: Pick<SessionRecord, "agent" | "cwd">): string | undefined {
    const record = this.read();
    if (!record) return undefined;
    const refuse = (why: string): UsageError => new UsageError(`Cannot continue session ${quote(this.name)}: ${why}`);
    if (record.agent.toLowerCase() !== agent.toLowerCase()) throw refuse(`it belongs to agent ${quote(record.agent)}`);
    if (record.cwd !== cwd) throw refuse(`it works in another folder; pass --cwd ${forShell(record.cwd)}`);
    return record.session_id;
  }

  /** Records the conversation, with one more turn if `turn` is given. Only the holder of the lock may. */
  save(conversation: Pick<SessionRecord, "agent" | "cwd" | "session_id">, turn?: Omit<SavedTurn, "at">): void {
    if (!this.#held?.isHeld()) {
      throw new Failure(
        "session_lost",
        `Cannot save session ${quote(this.name)}: its folder was removed during the run`,
      );
    }
    const now = new Date().toISOString();
    const { created_at = now, turn_count = 0, turns = [] } = this.read() ?? {};
    const record: SessionRecord = {
      version: RECORD_VERSION,
      name: this.name,
      ...conversation,
      created_at,
      updated_at: now,
      turn_count: turn_count + (turn ? 1 : 0),
      turns: turn ? [...turns, { at: now, ...turn }].slice(-MAX_TURNS_KEPT) : turns,
    };
    writeFileAtomically(this.#record, `${JSON.stringify(record, null, 2)}\n`, 0o600);
  }

  /** Waits for our turn. Until the returned function is called, `onCancel` hears each `cancel` from another process. */
  async hold(onCancel: () => void, options: LockOptions): Promise<() => void> {
    const lock = this.#held = await acquireLock(this.#lock, options);
    rmSync(this.#cancelRequest, { force: true });
    const poll = setInterval(() => {
      if (!existsSync(this.#cancelRequest) || !lock.isHeld()) return;
      rmSync(this.#cancelRequest, { force: true });
      onCancel();
    }, CANCEL_POLL_MS);
    return () => {
      clearInterval(poll);
      if (!this.exists && lock.isHeld()) rmSync(this.agentState, { recursive: true, force: true });
      lock.release();
      removeIfEmpty(this.#folder);
    };
  }

  /** Cancels the turn that another process is running. Resolves to whether there was such a process. */
  async cancel(signal: AbortSignal): Promise<boolean> {
    if (!this.inUse) return false;
    writeFileSync(this.#cancelRequest, "", { mode: 0o600 });
    while (existsSync(this.#cancelRequest) && this.inUse) {
      await sleep(CANCEL_POLL_MS);
      signal.throwIfAborted();
    }
    return true;
  }

  /** Forgets the conversation, once no run is using it. */
  async remove(options: LockOptions): Promise<void> {
    const release = await this.hold(() => {}, options);
    rmSync(this.#record, { force: true });
    release();
  }
}
