// Each shell's script asks us for the candidates, so that they come from the commands themselves and from the config.
import type { CommandUnknownOpts } from "../command.ts";
import { print, printable } from "../output.ts";

/** Where we give no candidate, each shell offers files. */
const SCRIPTS = {
  bash: `_mistermorph() {
  local candidate
  COMPREPLY=()
  while IFS= read -r candidate; do
    printf -v candidate %q "$candidate"
    COMPREPLY+=("$candidate")
  done < <(mistermorph __complete -- "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _mistermorph mistermorph
`,
  zsh: `_mistermorph() {
  local -a candidates
  candidates=(\${(f)"$(mistermorph __complete -- "\${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (( $#candidates )); then compadd -a candidates; else _files; fi
}
compdef _mistermorph mistermorph
`,
  fish: `function __mistermorph_candidates
  set -l current (commandline -ct)
  set -l candidates (mistermorph __complete -- (commandline -opc)[2..] "$current" 2>/dev/null)
  if set -q candidates[1]; printf '%s\\n' $candidates; else; __fish_complete_path "$current"; end
end
complete -c mistermorph -f -a '(__mistermorph_candidates)'
`,
};

export function printScript(shell: keyof typeof SCRIPTS): void {
  print(SCRIPTS[shell]);
}

/** `words` are those of the command line, up to the one that is being typed. */
export async function printCandidates(program: CommandUnknownOpts, words: string[]): Promise<void> {
  const current = words.at(-1) ?? "";
  const candidates = await candidatesAfter(program, words.slice(0, -1), current.startsWith("-"));
  for (const candidate of candidates) {
    if (candidate.startsWith(current) && !candidate.includes("\n")) print(`${printable(candidate)}\n`);
  }
}

async function candidatesAfter(program: CommandUnknownOpts, typed: string[], wantsFlag: boolean): Promise<string[]> {
  const command = typed.reduce(
    (parent, word) => parent.commands.find((child) => child.name() === word) ?? parent,
    program,
  );
  const help = command.createHelp();
  const flags = [...help.visibleOptions(command), ...help.visibleGlobalOptions(command)];
  const awaiting = flags.find(({ long, short, required }) => required && [long, short].includes(typed.at(-1) ?? ""));
  if (awaiting?.long === "--agent") return await agentNamesIn(typed[typed.indexOf("--config") + 1 || -1]);
  if (awaiting) return awaiting.argChoices ?? [];
  if (wantsFlag) return [...new Set(flags.flatMap(({ long }) => long ?? []))];
  return [
    ...help.visibleCommands(command).map((child) => child.name()),
    ...command.registeredArguments.flatMap(({ argChoices }) => argChoices ?? []),
  ];
}

async function agentNamesIn(configFlag: string | undefined): Promise<string[]> {
  const config = await (await import("../../config/load.ts")).loadConfig(configFlag);
  return (await import("../../task/plan/profile.ts")).agentNames(config);
}
