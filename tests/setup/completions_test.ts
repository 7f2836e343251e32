import assert from "node:assert/strict";
import { dirname } from "node:path";
import { findCommand } from "../../lib/sandbox/process.ts";
import { BINARY, cliTest, SYSTEM_PATH } from "../support/cli.ts";

const SHELLS = {
  bash: [["--norc"], 'eval "$(mistermorph completions bash)"'],
  zsh: [["-f"], 'autoload compinit; compinit -uD; eval "$(mistermorph completions zsh)"'],
  fish: [["--no-config"], "mistermorph completions fish | source"],
};

for (const [shell, [flags, setUp]] of Object.entries(SHELLS)) {
  const command = findCommand(shell);
  cliTest(`Tab in ${shell} completes commands, flags, choices, agents and files`, async (world) => {
    world.config({ acp: { agents: [{ name: "reviewer", preset: "claude" }] } });
    world.write("schema.json", "{}");
    world.command = [command];
    const terminal = world.startInTerminal(flags, { env: { PATH: `${dirname(BINARY)}:${SYSTEM_PATH}` } });
    terminal.type(`${setUp}; echo ready | tr a-z A-Z\n`);
    await terminal.shows("READY");
    // Ctrl-A goes back to the start, so that the line is written down and not run.
    terminal.type("mistermorph ac\tspa\t--age\trev\t--sandbox lan\t--output-schema sch\t> line\x01echo \nexit\n");
    await terminal.done;
    assert.equal(
      world.read("line"),
      "mistermorph acp spawn --agent reviewer --sandbox landlock --output-schema schema.json\n",
    );
  }, { runtimes: ["binary"], ignore: !command });
}
