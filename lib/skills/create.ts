import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Failure, messageOf, quote, UsageError } from "../base/errors.ts";
import { nameProblem } from "./lint.ts";
import { SKILL_FILE } from "./skill.ts";

const PLACEHOLDER = "Say what this skill does, and when an agent should use it.";

/** Starts a skill in a new folder of `destination`, and returns the path of its file. */
export function createSkill(destination: string, name: string, description = PLACEHOLDER): string {
  const problem = nameProblem(name);
  if (problem) throw new UsageError(`Cannot create the skill ${quote(name)}: the name ${problem}`);
  const folder = join(destination, name);
  if (existsSync(folder)) throw new Failure("refused", `Cannot create the skill: ${quote(folder)} already exists`);
  // YAML would read a name such as `2024` or `null` as something other than text.
  const written = /^(\d|(true|false|null)$)/.test(name) ? quote(name) : name;
  const text = `---
name: ${written}
description: ${quote(description)}
---

# ${name}

## Steps

1. Say what to do first, with the exact command.
2. Say how to check the result.
`;
  let made: string | undefined;
  try {
    made = mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, SKILL_FILE), text, { flag: "wx" });
  } catch (cause) {
    // Half a skill would stand in the way of the next try.
    if (made) rmSync(folder, { recursive: true, force: true });
    throw new Failure("write_failed", `Cannot write to ${quote(destination)}: ${messageOf(cause)}`, { cause });
  }
  return join(folder, SKILL_FILE);
}
