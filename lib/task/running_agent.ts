import process from "node:process";
import { Connection } from "../acp/connection.ts";
import type { Options } from "../acp/dialect.ts";
import type { Link } from "../acp/link.ts";
import type { AskPermission } from "../acp/permissions.ts";
import { Session } from "../acp/session.ts";
import { StdioLink } from "../acp/stdio_link.ts";
import { EXTENSIONS } from "../agents/presets.ts";
import { Failure, hasCode, messageOf, quote } from "../base/errors.ts";
import { ownPathsOf } from "../config/own_paths.ts";
import { openSandbox } from "../guard/open.ts";
import type { Denial, Sandbox } from "../sandbox/sandbox.ts";
import type { BrokeredTools } from "./brokered_tools.ts";
import { confineAgent } from "./confine.ts";
import type { RunEvent } from "./events.ts";
import type { Plan } from "./plan.ts";

export interface AgentHooks {
  emit(event: RunEvent): void;
  onActivity(): void;
  ask?: AskPermission;
}

/** A started agent, with its sandbox and the connection to it. Its session is not open yet. */
export interface RunningAgent {
  connection: Connection;
  session: Session;
  sandbox: Sandbox;
  /** For the envelope. */
  sandboxName: string;
  /** Ends the agent and all that it started. Resolves to the changes of its that had to be undone. */
  stop(): Promise<Denial[]>;
}

export async function startAgent(
  plan: Plan,
  resume: string | undefined,
  hooks: AgentHooks,
  signal: AbortSignal,
): Promise<RunningAgent> {
  const { profile } = plan;
  const { sandbox, required, connect } =
    await (profile.remote ? prepareRemote(plan) : prepareLocal(plan, hooks, signal));
  let tools: BrokeredTools | undefined;
  const release = async (): Promise<Denial[]> => (await Promise.all([sandbox.close(), tools?.close()]))[0];
  try {
    if (plan.grant.length > 0) {
      tools = await (await import("./brokered_tools.ts")).serveBrokeredTools(plan, sandbox.policy, hooks.emit);
    }
    signal.throwIfAborted();
    const dialect = profile.preset?.dialect ?? {};
    const chosen = profile.sessionOptions;
    const mode = dialect.refusesUnlisted?.(chosen) ? "unlisted" : profile.permissions;
    const rules = { mode, policy: sandbox.policy, ask: hooks.ask } as const;
    const connection = new Connection({ link: await connect(), sandbox, rules, extensions: EXTENSIONS, ...hooks });
    const defaults = profile.permissions === "auto" ? {} : dialect.asking?.options ?? {};
    const session = new Session(connection, {
      cwd: profile.cwd,
      dialect,
      options: { chosen, insisted: plan.insisted, defaults, required },
      mcpServers: (capabilities) => [...profile.mcpServers, ...tools?.serversFor(capabilities) ?? []],
      resume,
      isSet: (name) => !profile.remote && Boolean(profile.env[name] ?? process.env[name]),
      login: profile.preset?.login,
    });
    const stop = (): Promise<Denial[]> => connection.close().then(release);
    return { connection, session, sandbox, sandboxName: profile.remote ? "remote" : sandbox.backend, stop };
  } catch (error) {
    await release();
    throw error;
  }
}

interface Prepared {
  sandbox: Sandbox;
  required: Options;
  connect(): Promise<Link>;
}

async function prepareLocal(
  { profile, config, skills, grant, saved, isSecret }: Plan,
  { emit }: AgentHooks,
  signal: AbortSignal,
): Promise<Prepared> {
  const { sandbox, program, sessionOptions } = await confineAgent(profile, config, {
    extraReadPaths: skills.readPaths,
    protectedPaths: skills.roots,
    isSecret,
    keepStateIn: saved?.agentState,
    passesMcpServers: grant.length > 0,
    signal,
    onNotice: (message) => emit({ type: "notice", message }),
  });
  const notStarted = (cause: unknown): never => {
    if (cause instanceof Failure) throw cause;
    const reason = hasCode(cause, "ENOENT") ? `command ${quote(program.command)} not found` : messageOf(cause);
    throw new Failure("start_failed", `Cannot start agent ${quote(profile.name)}: ${reason}`, { cause });
  };
  return {
    sandbox,
    required: sessionOptions,
    connect: async () => new StdioLink(await sandbox.start(program).catch(notStarted)),
  };
}

/** The sandbox cannot hold a process on another machine. It holds the files and terminals that it asks us for. */
async function prepareRemote({ profile, config, skills, isSecret }: Plan): Promise<Prepared> {
  const { openRemoteLink } = await import("../acp/remote_link.ts");
  const sandbox = await openSandbox({
    ...profile,
    own: ownPathsOf(config),
    backend: profile.sandbox,
    readRoots: [...profile.readRoots, ...skills.readPaths],
    protectedPaths: skills.roots,
    isSecret,
  });
  return { sandbox, required: {}, connect: () => openRemoteLink(profile.remote!) };
}
