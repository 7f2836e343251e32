import process from "node:process";
import { runAgent, type RunResult } from "../../loop/run.ts";
import { messageOf, UsageError } from "../../base/errors.ts";
import { SecretReference } from "../../config/fields.ts";
import type { ModelConfig } from "../../config/llm_schema.ts";
import type { Config } from "../../config/schema.ts";
import { setValues } from "../../config/variables.ts";
import { buildEnvelope } from "../../task/envelope.ts";
import { EventsFile } from "../../task/events_file.ts";
import { checkTask, MAX_TASK_LENGTH } from "../../task/plan/plan.ts";
import { terminalAsker } from "../acp/ask.ts";
import { TaskView } from "../acp/view.ts";
import { exitCodeOfErrorCode } from "../../base/exit_codes.ts";
import { interruption } from "../interruption.ts";
import { complain, printJson, warn } from "../output.ts";
import { pipedInput, readStdin } from "../stdin.ts";
import { AT_TERMINAL } from "../terminal.ts";
import type { RunFlags } from "./flags.ts";
import { showInRun } from "./view.ts";

/** The Go program's flags for features that we lack. */
const UNSUPPORTED: [keyof RunFlags, string, string][] = [
  ["interactive", "--interactive", "for a conversation, use `mistermorph acp chat`"],
  ["heartbeat", "--heartbeat", "pass the checks as the task"],
  ["inspectPrompt", "--inspect-prompt", "--events FILE records a run"],
  ["inspectRequest", "--inspect-request", "--events FILE records a run"],
];

/** `run`. Resolves to the exit code. Where JSON is printed, a bad config or request gets its object too. */
export async function run(
  task: string | undefined,
  flags: RunFlags,
  loadConfig: () => Promise<Config>,
): Promise<number> {
  const json = flags.json || !AT_TERMINAL.stdout;
  let signal: AbortSignal | undefined;
  let events: EventsFile | undefined;
  const start = async (): Promise<RunResult> => {
    const unsupported = UNSUPPORTED.find(([key]) => flags[key]);
    if (unsupported) throw new UsageError(`${unsupported[1]} is not supported: ${unsupported[2]}`);
    const config = withLimits(await loadConfig(), flags);
    const request = { ...flags, ...await taskOf(task, flags), llm: modelOf(flags) };
    if (flags.events) events = new EventsFile(flags.events);
    signal = interruption();
    const view = new TaskView({ json });
    return runAgent(config, request, {
      signal,
      ask: terminalAsker(view.screen),
      onEvent(event): void {
        events?.write(event);
        showInRun(view, event);
      },
    });
  };
  const result = await start().catch((failure): RunResult => {
    complain(messageOf(failure));
    return { ...buildEnvelope({ failure }), steps: 0, tool_calls: [] };
  });
  if (json) printJson(result);
  events?.close();
  return exitCodeOfErrorCode(result.error_code, signal);
}

async function taskOf(
  argument: string | undefined,
  { task: flag }: RunFlags,
): Promise<{ task: string; input?: Promise<string> }> {
  if (argument && flag) throw new UsageError("The task is given twice: put it in quotes, with or without --task");
  const given = argument || flag;
  if (!given && AT_TERMINAL.stdin) {
    throw new UsageError('There is no task: try mistermorph run "Summarize README.md"');
  }
  const isTyped = given && given !== "-";
  const task = isTyped ? given : await readStdin(MAX_TASK_LENGTH);
  checkTask(task);
  return { task, input: isTyped ? pipedInput(MAX_TASK_LENGTH, warn) : undefined };
}

/** Delegated agents get the timeout too. */
function withLimits(config: Config, { timeout, maxSteps, maxTokenBudget, toolRepeatLimit }: RunFlags): Config {
  if (maxSteps === 0) throw new UsageError("Invalid --max-steps 0: expected 1 or more");
  const limits = { timeout, max_steps: maxSteps, max_token_budget: maxTokenBudget, tool_repeat_limit: toolRepeatLimit };
  setValues(config, limits);
  return config;
}

function modelOf({ provider, model, endpoint, apiKey, llmRequestTimeout }: RunFlags): ModelConfig {
  // The config's key is for the config's endpoint, but this variable goes with whichever is chosen.
  const key = apiKey || ((provider || endpoint) && process.env.MISTER_MORPH_LLM_API_KEY);
  return {
    provider: provider || undefined,
    model: model || undefined,
    endpoint: endpoint || undefined,
    api_key: key ? new SecretReference(key) : undefined,
    request_timeout: llmRequestTimeout,
  };
}
