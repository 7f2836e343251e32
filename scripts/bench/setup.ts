// The commands that have no peer and start no work of their own, on a usual config and one ten times its size.
import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { BUN } from "../../tests/support/tools.ts";
import type { Stage, Workload } from "./harness/workload.ts";

const SIZES = [5, 50];

function configure(stage: Stage, count: number): void {
  const args = [stage.agent, "hello"];
  const names = Array.from({ length: count }, (_, index) => `agent${index}`);
  stage.config({ acp: { agents: names.map((name) => ({ name, command: BUN, args })) } });
  for (const name of names) {
    const time = new Date().toISOString();
    const record = { version: 1, name, agent: name, cwd: stage.project, session_id: "s1", turn_count: 0, turns: [] };
    const file = join(stage.home, ".morph/acp_sessions", name, "session.json");
    stage.write(file, JSON.stringify({ ...record, created_at: time, updated_at: time }));
  }
}

/** `expected` gets the name of the last profile. */
function reporting(line: string, what: string, expected: (last: string) => string): Workload[] {
  return SIZES.map((count) => ({
    name: `\`${line}\`, ${count} ${what}`,
    setUp(stage) {
      configure(stage, count);
      const check = (stdout: string): void => assert.ok(stdout.includes(expected(`agent${count - 1}`)), stdout);
      // The real agents are left off PATH: their own start would be all that `doctor` showed.
      return { ours: { args: line.split(" "), env: { PATH: "/usr/bin:/bin" }, check } };
    },
  }));
}

function chatting(turns: number): Workload {
  return {
    name: `\`acp chat\`, ${turns} turns`,
    setUp(stage) {
      configure(stage, 1);
      let output = "";
      return {
        ours: {
          args: ["acp", "chat", "--agent", "agent0", "--json"],
          async talk(input, stdout) {
            input.end("Go\n".repeat(turns));
            output = await text(stdout);
          },
          check: () => assert.equal(output.match(/"status":"done"/g)?.length, turns),
        },
      };
    },
  };
}

export default [
  { name: "`--version`", setUp: () => ({ ours: { args: ["--version"], check: (out) => assert.match(out, /^\d/) } }) },
  {
    name: "`init`",
    setUp: ({ home }) => ({
      ours: {
        args: ["init"],
        reset: () => rmSync(join(home, ".morph"), { recursive: true, force: true }),
        check: (stdout) => assert.match(stdout, /config\.yaml/),
      },
    }),
  },
  ...reporting("acp agents", "profiles", (last) => last),
  ...reporting("acp sessions list", "sessions", (last) => last),
  ...reporting("tools", "profiles", () => "url_fetch"),
  ...reporting("permissions", "profiles", () => "--allow-run"),
  ...reporting("doctor", "profiles", (last) => `ok      agent ${last}`),
  ...SIZES.map(chatting),
] satisfies Workload[];
