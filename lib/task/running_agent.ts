import process from "node:process";
import { Connection } from "../acp/connection.ts";
import type { Link } from "../acp/link.ts";
import type { AskPermission } from "../acp/permissions.ts";
import { Session } from "../acp/session.ts";
import { StdioLink } from "../acp/stdio_link.ts";
import type { Adjustment } from "../agents/adjustment.ts";
import { EXTENSIONS, presetNamed } from "../agents/presets.ts";
import { Failure, hasCode, messageOf, quote } from "../base/errors.ts";
import { openSandbox } from "../guard/open.ts";
import type { Denial, Sandbox } from "../sandbox/sandbox.ts";
import { brief, type Briefing } from "./briefing.ts";
import type { BrokeredTools } from "./brokered_tools.ts";
import { confineAgent } from "./confine.ts";
import type { Context } from "./context.ts";
import type { RunEvent } from "./events.ts";
import type { Plan } from "./plan/plan.ts";
import { brokerFor, withFetch } from "./run_broker.ts";
import { sandboxRequestOf } from "./sandbox_request.ts";

export interface StartOptions {
  emit(event: RunEvent): void;
  onActivity(): void;
  ask?: AskPermission;
  signal: AbortSignal;
  /** For a saved session: where the agent's state is kept, and its id for the conversation if that has begun. */
  saved?: { stateFolder: string; sessionId?: string };
}

/** A started agent, with its sandbox and the connection to it. Its session is not open yet. */
export interface RunningAgent {
  connection: Connection;
  session: Session;
  sandbox: Sandbox;
  /** For the envelope. */
  sandboxName: string;
  /** What it is told before its first task. */
  preamble: string;
  /** Ends the agent and all that it started. Resolves to the changes of its that had to be undone. */
  stop(): Promise<Denial[]>;
}

export async function startAgent(plan: Plan, context: Context, options: StartOptions): Promise<RunningAgent> {
  const { emit, onActivity, ask, signal, saved } = options;
  const { sandbox, adjustment, briefing, connect } = await (plan.remote ? prepareRemote : prepareLocal)(
    plan,
    context,
    options,
  );
  let tools: BrokeredTools | undefined;
  const release = async (): Promise<Denial[]> => (await Promise.all([sandbox.close(), tools?.close()]))[0];
  try {
    if (plan.authProfiles.length > 0) {
      tools = await (await import("./brokered_tools.ts")).serveBrokeredTools(plan, context, sandbox.policy, emit);
    }
    const { preamble, meta } = await briefing();
    signal.throwIfAborted();
    const { dialect = {}, login } = presetNamed(plan.preset) ?? {};
    const chosen = plan.sessionOptions;
    const mode = dialect.refusesUnlisted?.(chosen) ? "unlisted" : plan.permissions;
    const onlyLooks = chosen.mode === "plan" || dialect.onlyLooks?.(chosen);
    const rules = { mode, onlyLooks, policy: sandbox.policy, ask } as const;
    const connection = new Connection({
      link: await connect(),
      sandbox,
      rules,
      extensions: EXTENSIONS,
      emit,
      onActivity,
    });
    const { instead = {}, directories = [] } = adjustment;
    const defaults = { ...adjustment.defaults, ...plan.permissions !== "auto" && dialect.asking };
    const session = new Session(connection, {
      cwd: plan.cwd,
      dialect,
      options: { chosen, insisted: plan.insisted, defaults, instead },
      directories,
      meta: { ...adjustment.meta, ...meta },
      mcpServers: (capabilities) => [...plan.mcpServers, ...tools?.serversFor(capabilities) ?? []],
      resume: saved?.sessionId,
      isSet: (name) => !plan.remote && Boolean(adjustment.env?.[name] ?? plan.env[name] ?? process.env[name]),
      login,
    });
    const stop = (): Promise<Denial[]> => connection.close().then(release);
    return { connection, session, sandbox, sandboxName: plan.remote ? "remote" : sandbox.backend, preamble, stop };
  } catch (error) {
    await release();
    throw error;
  }
}

interface Prepared {
  sandbox: Sandbox;
  adjustment: Adjustment;
  briefing(): Briefing | Promise<Briefing>;
  connect(): Promise<Link>;
}

async function prepareLocal(plan: Plan, context: Context, { emit, signal, saved }: StartOptions): Promise<Prepared> {
  const onNotice = (message: string): void => emit({ type: "notice", message });
  const { sandbox, program, adjustment } = await confineAgent(plan, context, {
    keepStateIn: saved?.stateFolder,
    broker: brokerFor(plan, context, emit),
    signal,
    onNotice,
  });
  const notStarted = (cause: unknown): never => {
    if (cause instanceof Failure) throw cause;
    const reason = hasCode(cause, "ENOENT") ? `command ${quote(program.command)} not found` : messageOf(cause);
    throw new Failure("start_failed", `Cannot start agent ${quote(plan.agent)}: ${reason}`, { cause });
  };
  return {
    sandbox,
    adjustment,
    briefing: () => brief(plan, sandbox, adjustment, onNotice),
    connect: async () => new StdioLink(await sandbox.start(program).catch(notStarted)),
  };
}

/** The sandbox cannot hold a process on another machine. It holds the files and terminals that it asks us for. */
async function prepareRemote(plan: Plan, context: Context, { emit }: StartOptions): Promise<Prepared> {
  const { openRemoteLink } = await import("../acp/remote_link.ts");
  const request = withFetch(sandboxRequestOf(plan, context), brokerFor(plan, context, emit));
  const sandbox = await openSandbox(request, (message) => emit({ type: "notice", message }));
  return {
    sandbox,
    adjustment: {},
    briefing: () => ({ preamble: plan.skills.catalogue }),
    connect: () => openRemoteLink(plan.remote!),
  };
}
