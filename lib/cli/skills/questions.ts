import process from "node:process";
import { Failure, Interrupted } from "../../base/errors.ts";
import type { Candidate } from "../../skills/sources/bundle.ts";
import { visibleLine } from "./visible.ts";

const MAX_HINT_CHARACTERS = 60;

export async function askYes(message: string, signal: AbortSignal): Promise<boolean> {
  const { confirm } = await import("@clack/prompts");
  return answered<boolean>(await confirm({ message, initialValue: false, output: process.stderr, signal }), signal);
}

/** Returns only on a yes. */
export async function requireYes(message: string, signal: AbortSignal): Promise<void> {
  if (!await askYes(message, signal)) throw new Failure("refused", "Declined. Nothing was written.");
}

export async function pickSkills(candidates: Candidate[], signal: AbortSignal): Promise<Candidate[]> {
  const { multiselect } = await import("@clack/prompts");
  const options = candidates.map(({ name, description }) => (
    { value: name, hint: visibleLine(description.slice(0, MAX_HINT_CHARACTERS)) }
  ));
  const answer = await multiselect({ message: "Which skills?", options, output: process.stderr, signal });
  const names = answered<string[]>(answer, signal);
  return candidates.filter(({ name }) => names.includes(name));
}

/** While a question is open, Ctrl-C arrives as a key and not as a signal. */
function answered<T>(answer: T | symbol, signal: AbortSignal): T {
  signal.throwIfAborted();
  if (typeof answer === "symbol") throw new Interrupted("SIGINT");
  return answer;
}
