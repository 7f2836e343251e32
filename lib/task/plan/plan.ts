// The one place where a task's rights are decided. Nothing that happens later adds to them.
import { quote, unlessRefused, UsageError } from "../../base/errors.ts";
import { MIB } from "../../base/text.ts";
import type { Grant } from "../../broker/grants.ts";
import type { McpServerConfig } from "../../config/agent_schema.ts";
import type { SkillLibrary } from "../../skills/load.ts";
import type { Context } from "../context.ts";
import { SavedSession } from "../saved_sessions.ts";
import type { Task } from "../schema.ts";
import { type OutputSchema, parseOutputSchema } from "../structured_output.ts";
import { checkoutToCopy } from "./copy.ts";
import { checkedMcpServers, locateMcpServer, readMcpConfig } from "./endpoints.ts";
import { laidOver, wideningsOf } from "./narrowing.ts";
import { type Launch, launchOf, profileFor } from "./profile.ts";
import { type Reach, reachOf, repositoryWithin } from "./reach.ts";
import { type Rights, skillsAndKeys } from "./rights.ts";
import { variablesOf } from "./variables.ts";

export const MAX_TASK_LENGTH = 16 * MIB;

/** All that an agent will be given, as plain data. */
export interface Plan extends Rights, Reach, Launch {
  /** Every key of the task, over its parent's flags. */
  asked: Task;
  /** The profile's name. */
  agent: string;
  sessionOptions: Record<string, unknown>;
  /** The session options that the task itself set, which must not be dropped in silence. */
  insisted: string[];
  mcpServers: McpServerConfig[];
  trustsProject: boolean;
  /** The name of the saved session that it starts or continues. */
  session?: string;
  outputSchema?: OutputSchema;
  /** 0 means none. */
  timeoutMs: number;
  idleTimeoutMs: number;
  /** The top of the checkout, if the agent works in a copy of it. */
  checkout?: string;
  /** What a trusted task adds to its parent's rights, in words. */
  widenings: string[];
}

/** For a task that the user did not type: one from a task file, or from a model. */
export interface Parent {
  /** What the user did type. */
  flags: Task;
  /** Whether the task may add to the rights that the config and those flags give. */
  isTrusted?: boolean;
  /** A task that may write gets a copy, where one can be made. */
  prefersCopy?: boolean;
  /** The loop whose model wrote the task. The agent gets no skill or auth profile beyond these. */
  loop?: { library: SkillLibrary; authProfiles: Grant };
}

/** Starts nothing. Throws a `UsageError` for a bad task, or a `Failure` for an auth profile that is not allowed. */
export async function plan(task: Task, context: Context, parent?: Parent): Promise<Plan> {
  const { config } = context;
  const asked = parent ? laidOver(task, parent.flags) : task;
  if (asked.task !== undefined) checkTask(asked.task);
  const profile = profileFor(config, asked);
  const launch = launchOf(profile);
  const reach = reachOf(asked, profile, config);
  // The flags make no reach in the home folder, where each task names its own.
  const given = parent && unlessRefused(() => reachOf(parent.flags, profile, config));
  // Before any file that the task names is read.
  const widenings = parent ? allowedWidenings(task, parent, reach, given) : [];
  if (parent && !parent.isTrusted) reach.repository = repositoryWithin(reach, given);
  const library = parent?.loop?.library ?? await context.library(asked.skillsDir ?? []);
  const options = optionsIn(asked);
  const servers = checkedMcpServers([
    ...profile.mcp_servers,
    ...asked.mcpConfig?.flatMap(readMcpConfig) ?? [],
    ...asked.mcpServers ?? [],
  ]);
  const saved = asked.session === undefined ? undefined : new SavedSession(config, asked.session);
  saved?.idFor({ agent: profile.name, cwd: reach.cwd });
  const planned: Plan = {
    asked,
    agent: profile.name,
    ...launch,
    ...reach,
    denyNames: [],
    ...variablesOf(asked, profile, launch, context.secrets),
    ...skillsAndKeys(asked, library, config, parent?.loop?.authProfiles),
    // Copied whole, so that an unset variable fails now and not halfway through the handshake.
    sessionOptions: structuredClone({ ...profile.session_options, ...options }),
    insisted: Object.keys(options),
    mcpServers: launch.remote ? servers : servers.map(locateMcpServer),
    trustsProject: asked.trustProject ?? profile.trust_project,
    session: saved?.name,
    outputSchema: asked.outputSchema?.trim()
      ? await (parent?.loop ? parseOutputSchema : context.outputSchema)(asked.outputSchema)
      : undefined,
    timeoutMs: asked.timeout ?? profile.timeout ?? config.timeout,
    idleTimeoutMs: asked.idleTimeout ?? profile.idle_timeout ?? 0,
    widenings,
  };
  refuseSecretsIn(planned, context);
  if (asked.worktree) planned.checkout = checkoutToCopy(asked, reach, launch);
  else if (parent?.prefersCopy && asked.worktree === undefined && reach.writeRoots.length > 0) {
    planned.checkout = unlessRefused(() => checkoutToCopy(asked, reach, launch));
  }
  return planned;
}

export function checkTask(task: string): void {
  if (!task.trim()) throw new UsageError("The task is empty: say what the agent should do");
  if (task.length > MAX_TASK_LENGTH) {
    throw new UsageError(`The task is over ${MAX_TASK_LENGTH} characters: put the bulk in a file`);
  }
}

/** In the task's own block: some agents would take a block that starts with `/` for a command. */
export function withInput(task: string, input = ""): string {
  const whole = input.trim() ? `${task}\n\n${input}` : task;
  checkTask(whole);
  return whole;
}

function allowedWidenings(task: Task, { flags, isTrusted, loop }: Parent, reach: Reach, given?: Reach): string[] {
  // A model's schema never names a file.
  const widenings = wideningsOf(loop ? { ...task, outputSchema: undefined } : task, flags, reach, given);
  if (widenings.length === 0 || isTrusted) return widenings;
  throw new UsageError(`it asks for ${widenings.join(", and ")}. If you mean that, pass --trust-file`);
}

function optionsIn({ option = [], model }: Task): Record<string, unknown> {
  const pairs = option.flatMap((item) => typeof item === "string" ? [parseOption(item)] : Object.entries(item));
  return Object.fromEntries(model === undefined ? pairs : [...pairs, ["model", model]]);
}

function parseOption(text: string): [string, unknown] {
  const [, key, value] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (key === undefined) throw new UsageError(`Invalid --option ${quote(text)}: expected key=value`);
  return [key.trim(), value === "true" || value === "false" ? value === "true" : value];
}

/** The sandbox filters the environment. These reach the agent by other ways. */
function refuseSecretsIn({ agent, args, sessionOptions, mcpServers, keyVariables }: Plan, { secrets }: Context): void {
  const isSecret = secrets.isSecretFor(keyVariables);
  const given = { args, session_options: sessionOptions, mcp_servers: mcpServers };
  const leak = Object.entries(given).find(([, value]) => isSecret("", JSON.stringify(value)));
  if (!leak) return;
  throw new UsageError(
    `Cannot start agent ${quote(agent)}: its ${leak[0]} hold the secret of an auth profile or llm.api_key, ` +
      "which no agent may see. Give it a key of its own",
  );
}
