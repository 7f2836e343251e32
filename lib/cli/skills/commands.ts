import { errorCodeOf, messageOf } from "../../base/errors.ts";
import type { SkillsConfig } from "../../config/skills_config.ts";
import {
  type Command,
  type CommandUnknownOpts,
  configFlag,
  countFlag,
  durationFlag,
  examples,
  Option,
  repeatable,
  warnedOf,
} from "../command.ts";
import { printJson } from "../output.ts";

const json = () => new Option("--json", "print the result as JSON");
const dest = () => new Option("--dest <folder>", "the skills folder (default: ~/.morph/skills, or the config's)");
const skillsDir = () => new Option("--skills-dir <folder>", "also scan this folder (repeatable)").argParser(repeatable);
const yes = () => new Option("-y, --yes", "do not ask for confirmation");
const dryRun = () => new Option("--dry-run", "show what would happen, and write nothing");
const acceptRisk = () => new Option("--accept-risk", "with --yes, go on despite a high finding");
const clean = () => new Option("--clean", "replace a skill that was edited or has another source, keeping a backup");
const timeout = () =>
  new Option("--timeout <duration>", "the limit for each download").argParser(durationFlag).default(120_000, "2m");
const maxBytes = () =>
  new Option("--max-bytes <count>", "the limit for each file").argParser(countFlag).default(16 * 2 ** 20, "16 MiB");

function subcommand(parent: Command, name: string, description: string, ...lines: string[]) {
  const usage = lines.map((line) => `mistermorph skills ${name} ${line}`.trim());
  return parent.command(name).description(description).addOption(json()).addHelpText("after", examples(...usage));
}

async function configOf(command: CommandUnknownOpts): Promise<SkillsConfig> {
  return warnedOf(await (await import("../../config/skills_config.ts")).loadSkillsConfig(configFlag(command)));
}

/** With `--dest` the config has no say, so it is not read. */
async function destinationOf(folder: string | undefined, command: CommandUnknownOpts): Promise<string> {
  const { namedFolder, skillsFolder } = await import("../../skills/load.ts");
  return folder === undefined ? skillsFolder(await configOf(command)) : namedFolder(folder, "--dest");
}

/** The action of a command that works on its skills folder. With `--json`, a failure has a result too. */
function inDestination<Argument, Flags extends { dest?: string; json?: boolean }>(
  load: () => Promise<(destination: string, argument: Argument, flags: Flags) => void | Promise<void>>,
) {
  return async (argument: Argument, flags: Flags, command: CommandUnknownOpts): Promise<void> => {
    try {
      const action = await load();
      await action(await destinationOf(flags.dest, command), argument, flags);
    } catch (error) {
      if (flags.json) {
        printJson({ skills: [], written: false, error: messageOf(error), error_code: errorCodeOf(error) });
      }
      throw error;
    }
  };
}

export function addSkillsCommands(program: Command): void {
  const skills = program.command("skills").description("find, review, install and write SKILL.md skills")
    .addHelpText("after", examples("mistermorph skills install", "mistermorph skills list"));
  addReadingCommands(skills);
  addInstallingCommands(skills);
  addLockCommands(skills);
}

function addReadingCommands(skills: Command): void {
  subcommand(skills, "list", "list the skills that can be found", "", "--skills-dir .agents/skills --json")
    .addOption(skillsDir())
    .action(async (flags, command) => (await import("./list.ts")).list(await configOf(command), flags));
  subcommand(skills, "show", "print a skill's SKILL.md", "review-change")
    .argument("<skill>", "its id or name").addOption(skillsDir())
    .action(async (word, flags, command) => (await import("./list.ts")).show(await configOf(command), word, flags));
  subcommand(skills, "lint", "check skills against the Agent Skills specification", "./my-skill")
    .argument("[skills...]", "folders, files or names (default: all that can be found)").addOption(skillsDir())
    .action(async (words, flags, command) => (await import("./author.ts")).lint(await configOf(command), words, flags));
  subcommand(skills, "new", "start a skill", "release-notes --dest .agents/skills")
    .argument("<name>", "lower-case letters, digits and hyphens")
    .option("--description <text>", "what it does, and when to use it").addOption(dest())
    .action(inDestination(async () => (await import("./author.ts")).create));
}

function addInstallingCommands(skills: Command): void {
  const sources = ["", '"https://example.com/SKILL.md"', "owner/repo@v1 --skill pdf --dest .agents/skills --yes"];
  subcommand(skills, "install", "review skills, then install them", ...sources)
    .argument(
      "[source]",
      "a SKILL.md URL, owner/repo[/path][@ref or @skill], a git or SSH address, or a folder (default: the built-in skills)",
    )
    .option("--skill <name>", "install this one of the source's skills (repeatable)", repeatable)
    .addOption(dest()).addOption(dryRun()).addOption(yes()).addOption(acceptRisk()).addOption(clean())
    .addOption(new Option("--skip-existing", "leave a skill alone if its folder exists").conflicts("clean"))
    .addOption(timeout()).addOption(maxBytes())
    .action(inDestination(async () => (await import("./install.ts")).install));
  const updates = "show what changed at each skill's source, review it, then install it";
  subcommand(skills, "update", updates, "", "pdf --dry-run")
    .argument("[skills...]", "their names (default: all in the lock file)")
    .addOption(dest()).addOption(dryRun()).addOption(yes()).addOption(acceptRisk()).addOption(clean())
    .addOption(timeout()).addOption(maxBytes())
    .action(inDestination(async () => (await import("./install.ts")).update));
}

function addLockCommands(skills: Command): void {
  subcommand(skills, "verify", "compare installed skills with the lock file; exit 1 on drift", "--dest .agents/skills")
    .argument("[skills...]", "their names (default: all in the lock file)").addOption(dest())
    .action(inDestination(async () => (await import("./maintain.ts")).verify));
  subcommand(skills, "sync", "restore exactly what the lock file holds", "--dest .agents/skills")
    .argument("[skills...]", "their names (default: all in the lock file)")
    .addOption(dest()).addOption(dryRun()).addOption(yes()).addOption(timeout()).addOption(maxBytes())
    .action(inDestination(async () => (await import("./maintain.ts")).sync));
  subcommand(skills, "remove", "remove skills, keeping a backup", "pdf")
    .argument("<skills...>", "their names").addOption(dest()).addOption(dryRun()).addOption(yes())
    .action(inDestination(async () => (await import("./maintain.ts")).remove));
}
