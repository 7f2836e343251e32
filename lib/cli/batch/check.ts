// The whole task file is checked here, before anything starts.
import { createHash } from "node:crypto";
import { quote, UsageError } from "../../base/errors.ts";
import { realPath, resolveUserPath } from "../../base/paths.ts";
import type { Config } from "../../config/schema.ts";
import { type BatchTask, resultKey } from "../../batch/task.ts";
import { checkTask } from "../../task/conversation.ts";
import { planAgent, sessionToResume } from "../../task/plan.ts";
import { type AgentProfile, resolveProfile } from "../../task/profile.ts";
import type { AgentRequest } from "../../task/request.ts";
import { checkoutToCopy } from "../../task/copy_request.ts";
import { discoverSkills } from "../../skills/load.ts";
import type { TaskFlags } from "../acp/flags.ts";
import { outputSchemaOf, requestOf } from "../acp/request.ts";
import type { BatchFlags } from "./commands.ts";
import { checkKeepsFlags, grantsOf } from "./rights.ts";
import type { Entry } from "./task_file.ts";
import { parseTaskLine, type TaskLine, withDefaults } from "./task_line.ts";

const MAX_PROBLEMS_SHOWN = 20;

export interface CheckedTask extends BatchTask {
  /** As the user sees it: the id, with the agent if several are compared. */
  label: string;
  /** The real path of the task's own events file. */
  events?: string;
  showsTools: boolean;
  /** What the line adds to the rights that the config and the flags give. */
  grants: string[];
}

/** Throws a `UsageError` that lists the problems of all tasks. `taken` are files that no task may write events to. */
export async function checkTasks(
  entries: Entry[],
  flags: BatchFlags,
  config: Config,
  taken: string[],
): Promise<CheckedTask[]> {
  const checker = new Checker(flags, config, taken);
  const tasks: CheckedTask[] = [];
  const placesByProblem = new Map<string, string[]>();
  for (const { where, read } of entries) {
    try {
      const line = parseTaskLine(read());
      for (const agent of flags.agents ?? [line.flags.agent ?? flags.agent]) {
        tasks.push(await checker.check(line, agent, where));
      }
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      if (!placesByProblem.get(error.message)?.push(where)) placesByProblem.set(error.message, [where]);
    }
  }
  if (placesByProblem.size === 0) return tasks;
  const problems = [...placesByProblem].map(([problem, [first, ...more]]) =>
    `${first}${more.length ? ` and ${more.length} more` : ""}: ${problem}`
  );
  const unshown = problems.splice(MAX_PROBLEMS_SHOWN).length;
  const lines = [...problems, ...unshown ? [`and ${unshown} more problems`] : []];
  throw new UsageError(`The task file has problems, so nothing was started:\n  ${lines.join("\n  ")}`);
}

class Checker {
  readonly #flags: BatchFlags;
  readonly #config: Config;
  readonly #eventsFiles: Set<string>;
  readonly #placeByKey = new Map<string, string>();
  readonly #sessionOwners = new Map<string, string>();
  readonly #library;
  readonly #schema = once(outputSchemaOf);
  readonly #givenProfile = once((agent: string) => this.#profileOfFlags(agent));

  constructor(flags: BatchFlags, config: Config, taken: string[]) {
    [this.#flags, this.#config, this.#eventsFiles] = [flags, config, new Set(taken)];
    this.#library = once((folders: string[]) => discoverSkills(config, folders));
  }

  async check({ id, task, flags: line }: TaskLine, agent: string | undefined, where: string): Promise<CheckedTask> {
    if (!agent) throw new UsageError("agent is missing: name one in the task, or pass --agent");
    checkTask(task);
    checkKeepsFlags(line, this.#flags);
    const flags = withDefaults(line, this.#flags);
    const request = requestOf({ ...flags, agent });
    const profile = resolveProfile(this.#config, request);
    this.#claimId(id, profile.name, where);
    const grants = grantsOf(line, this.#flags, profile, this.#givenProfile(agent));
    if (grants.length > 0 && !this.#flags.trustFile) {
      throw new UsageError(`it asks for ${grants.join(", and ")}. If you mean that, pass --trust-file`);
    }
    const library = await this.#library(flags.skillsDir ?? []);
    const plan = await planAgent(request, task, { config: this.#config, library });
    sessionToResume(plan);
    const outputSchema = flags.outputSchema ? await this.#schema(flags.outputSchema) : undefined;
    if (flags.worktree) checkoutToCopy(request, profile);
    const compared = this.#flags.agents;
    const writes = profile.writeRoots.length > 0;
    const worktree = flags.worktree ?? (Boolean(compared) && writes && canCopy(request, profile));
    const sharesFolder = compared && writes && !worktree;
    return {
      id,
      label: compared ? `${id} (${profile.name})` : id,
      hash: hashOf(task, flags, outputSchema?.demand),
      request: { ...request, task, outputSchema },
      profile,
      library,
      worktree,
      lane: plan.saved ? this.#claimSession(plan.saved.name, profile) : resultKey(id, sharesFolder ? "" : profile.name),
      events: line.events && this.#claimEventsFile(line.events),
      showsTools: flags.observeProfile === "long_shell",
      grants,
    };
  }

  #profileOfFlags(agent: string): AgentProfile | undefined {
    try {
      return resolveProfile(this.#config, requestOf({ ...this.#flags, agent }));
    } catch (error) {
      // As when the batch starts in the home folder, and each task names its own.
      if (error instanceof UsageError) return undefined;
      throw error;
    }
  }

  #claimId(id: string, agent: string, where: string): void {
    const key = resultKey(id, this.#flags.agents ? agent : "");
    const earlier = this.#placeByKey.get(key);
    if (earlier) throw new UsageError(`id ${quote(id)} is already used by ${earlier}`);
    this.#placeByKey.set(key, where);
  }

  /** Returns the session's lane. */
  #claimSession(name: string, profile: AgentProfile): string {
    const owner = `agent ${quote(profile.name)} in ${quote(profile.cwd)}`;
    const earlier = this.#sessionOwners.get(name) ?? owner;
    if (earlier !== owner) throw new UsageError(`session ${quote(name)} already belongs to ${earlier}`);
    this.#sessionOwners.set(name, owner);
    return `session ${name}`;
  }

  #claimEventsFile(path: string): string {
    const real = realPath(resolveUserPath(path));
    if (!/\.(jsonl|ndjson)$/i.test(real)) throw new UsageError(`events is ${quote(path)}: expected a .jsonl file`);
    if (this.#eventsFiles.has(real)) throw new UsageError(`events is ${quote(path)}: the batch already uses that file`);
    this.#eventsFiles.add(real);
    return real;
  }
}

function canCopy(request: AgentRequest, profile: AgentProfile): boolean {
  try {
    return Boolean(checkoutToCopy(request, profile));
  } catch (error) {
    if (error instanceof UsageError) return false;
    throw error;
  }
}

/** Deadlines and rights are left out: they are what a user changes before trying the failed tasks again. */
function hashOf(task: string, { cwd, model, option, skill }: TaskFlags, schema?: string): string {
  const asked = JSON.stringify([task, cwd, model, option, skill, schema]);
  return createHash("sha256").update(asked).digest("hex").slice(0, 16);
}

/** `compute`, run once for each argument. */
function once<Argument, Value>(compute: (argument: Argument) => Value): (argument: Argument) => Value {
  const values = new Map<string, Value>();
  return (argument) => {
    const key = JSON.stringify(argument);
    if (!values.has(key)) values.set(key, compute(argument));
    return values.get(key)!;
  };
}
