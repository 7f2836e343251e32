import assert from "node:assert/strict";
import { cliTest } from "./support/cli.ts";

cliTest("--version prints the version", async (world) => {
  const { code, stdout } = await world.run(["--version"]);
  assert.equal(code, 0);
  assert.match(stdout, /^\d+\.\d+\.\d+\n$/);
});

cliTest("an unknown flag is a usage error", async (world) => {
  const { code, stdout, stderr } = await world.run(["--confg", "x"]);
  assert.deepEqual([code, stdout], [2, ""]);
  assert.match(stderr, /unknown option '--confg'/);
});

cliTest("help works at a terminal", async (world) => {
  const terminal = world.startInTerminal(["--help"]);
  await terminal.shows("Example");
  assert.equal((await terminal.done).code, 0);
});

cliTest("a result that cannot be written fails the command, with no stack trace", async (world) => {
  const through = (line) =>
    world.run(["acp", "agents", "--json"], { command: ["sh", "-c", line, "sh", ...world.command] });
  const full = await through('"$@" >/dev/full');
  assert.equal(full.code, 1);
  assert.match(full.stderr, /^error: Cannot write the result: .*space.*\n$/i);
  const closed = await through('mkfifo gone; { read _ <gone; "$@"; echo $? >&2; } | { exec <&-; echo >gone; }');
  assert.equal(closed.stderr, "141\n");
}, { ignore: Deno.build.os !== "linux" });

cliTest("every command's help has an example of that command", async (world) => {
  const seen = [];
  for (const pending = [[]]; pending.length;) {
    const words = pending.pop();
    const { stdout } = await world.run([...words, "--help"]);
    assert.match(stdout, new RegExp(`\nExamples?:\n.*${["mistermorph", ...words].join(" ")}`), words.join(" "));
    const children = stdout.split("\nCommands:\n")[1]?.split("\n\n")[0].match(/(?<=^ {2})\w+/gm) ?? [];
    pending.push(...children.filter((name) => name !== "help").map((name) => [...words, name]));
    seen.push(words.join(" "));
  }
  assert.ok(seen.includes("acp sessions close"), String(seen));
}, { runtimes: ["binary"] });
