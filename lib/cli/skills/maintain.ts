import process from "node:process";
import { formatDrift } from "../../skills/store/drift.ts";
import {
  removableSkills,
  removeSkills,
  restoreSkills,
  unlockedSkills,
  verifySkills,
} from "../../skills/store/maintain.ts";
import { finishInterrupted, isInterrupted } from "../../skills/store/transaction.ts";
import { EXIT } from "../../base/exit_codes.ts";
import { interruption } from "../interruption.ts";
import { note, print, printJson, warn } from "../output.ts";
import { CAN_ASK } from "../terminal.ts";
import { type FetchFlags, startFetching } from "./fetching.ts";
import { requireYes } from "./questions.ts";
import { counted, outcomeLine, reportFailures } from "./render.ts";
import { visibleLine } from "./visible.ts";

interface ChangeFlags {
  json?: boolean;
  yes?: boolean;
  dryRun?: boolean;
}

export function verify(destination: string, words: string[], flags: { json?: boolean }): void {
  if (isInterrupted(destination)) warn("An install is running or was cut short; `mistermorph skills sync` finishes it");
  const skills = verifySkills(destination, words);
  const unlocked = words.length ? [] : unlockedSkills(destination, new Set(skills.map(({ name }) => name)));
  const drifted = skills.filter(({ drift }) => drift.length);
  if (drifted.length) process.exitCode = EXIT.failed;
  if (flags.json) {
    return printJson({ ok: !drifted.length, skills: skills.map(({ name, drift }) => ({ name, drift })), unlocked });
  }
  const lines = drifted.flatMap(({ name, drift }) =>
    drift.map((d) => outcomeLine(d.change.padEnd(8), `${name}/${d.file}`))
  );
  print(lines.join("") || `Verified ${counted(skills.length, "skill")}\n`);
  if (unlocked.length) warn(`Not in the lock file, so not checked: ${unlocked.join(", ")}`);
  if (drifted.length) {
    note(`Drift in ${counted(drifted.length, "skill")}; \`mistermorph skills sync\` restores the locked files`);
  }
}

export async function sync(destination: string, words: string[], flags: ChangeFlags & FetchFlags): Promise<void> {
  const { json, yes, dryRun } = flags;
  const options = await startFetching(destination, flags);
  const skills = verifySkills(destination, words);
  const drifted = skills.filter(({ drift }) => drift.length);
  const edited = drifted.filter(({ drift }) => drift.some(({ change }) => change !== "missing"));
  for (const { name, drift } of edited) note(visibleLine(`${name}: ${formatDrift(drift)}`));
  if (edited.length && !yes && !dryRun && CAN_ASK) await requireYes("Move these edits to a backup?", options.signal);
  const { backups, failures } = await restoreSkills(drifted, options, dryRun);
  const restored = drifted.filter(({ name }) => !failures.has(name))
    .map(({ name }) => ({ name, backup: backups.get(name) }));
  const failed = reportFailures("restore", failures);
  if (json) return printJson({ skills: restored, written: !dryRun, failures: failed });
  if (drifted.length === 0) return print(`Verified ${counted(skills.length, "skill")}\n`);
  print(restored.map(({ name, backup }) => outcomeLine(dryRun ? "Would restore" : "Restored", name, backup)).join(""));
}

export async function remove(destination: string, words: string[], { json, yes, dryRun }: ChangeFlags): Promise<void> {
  const signal = interruption();
  if (!dryRun) await finishInterrupted(destination, signal);
  const names = removableSkills(destination, words);
  if (!yes && !dryRun && CAN_ASK) await requireYes(`Remove ${names.join(", ")}?`, signal);
  const backups = dryRun ? undefined : await removeSkills(destination, names, signal);
  const skills = names.map((name) => ({ name, backup: backups?.get(name) }));
  if (json) return printJson({ skills, written: !dryRun });
  print(skills.map(({ name, backup }) => outcomeLine(dryRun ? "Would remove" : "Removed", name, backup)).join(""));
}
