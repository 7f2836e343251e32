import assert from "node:assert/strict";
import { readdirSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { cliTest } from "../support/cli.ts";
import { spawnScript, toolCall } from "../support/wire.ts";

const read = (path, more = {}) => ({ call: "fs/read_text_file", params: { path, ...more } });
const write = (path, content = "new") => ({ call: "fs/write_text_file", params: { path, content } });
const create = (params) => ({ call: "terminal/create", params });
const onTerminal = (verb, id = 1) => ({ call: `terminal/${verb}`, params: { terminalId: `term_${id}` } });
const DONE = { say: "done" };

cliTest("files are read by line, and written whole with their mode kept", async (world) => {
  const [notes, script] = [
    world.write("notes.txt", "one\r\ntwo\n三\nfour"),
    world.write("bin/run.sh", "old", { mode: 0o750 }),
  ];
  const { replies, json } = await spawnScript(world, [
    read(notes),
    read(notes, { line: 2, limit: 2 }),
    read(notes, { line: 9 }),
    write(script),
    write(join(world.project, "new folder/日本語.txt")),
    read(join(world.project, "missing")),
    read(world.project),
    read(world.write("huge", new Uint8Array(16 * 1024 * 1024 + 1))),
    read(notes, { sessionId: "another" }),
    DONE,
  ]);
  assert.deepEqual(replies.slice(0, 5), [
    { content: "one\r\ntwo\n三\nfour" },
    { content: "two\n三\n" },
    { content: "" },
    {},
    {},
  ]);
  assert.deepEqual(replies.slice(5).map(({ error }) => error.code), [-32002, -32602, -32602, -32002]);
  assert.deepEqual([world.read(script), statSync(script).mode & 0o777, readdirSync(join(world.project, "bin"))], [
    "new",
    0o750,
    ["run.sh"],
  ]);
  assert.deepEqual([world.read("new folder/日本語.txt"), json.denied], ["new", []]);
});

cliTest("file callbacks refuse every way out of the roots", async (world) => {
  const secret = world.write(join(world.outside, "secret"), "secret");
  const sibling = world.write(`${world.project}-sibling/file`, "secret");
  symlinkSync(world.outside, join(world.project, "out"));
  symlinkSync(join(world.outside, "created"), join(world.project, "dangling"));
  const attempts = [
    read(secret),
    read(sibling),
    read(`${world.project}/out/secret`),
    read(`${world.project}/../outside/secret`),
    read("script.json"),
    write(secret),
    write(`${world.project}/out/deep/created`),
    write(`${world.project}/dangling`),
    write(`${world.project}/missing/../out/created`),
  ];
  const { replies, json } = await spawnScript(world, [...attempts, DONE]);
  assert.deepEqual(replies.map(({ error }) => error?.code), attempts.map(() => -32602));
  assert.deepEqual(json.denied.map(({ target }) => target), attempts.map(({ params }) => params.path));
  assert.deepEqual([readdirSync(world.outside), world.read(secret)], [["secret"], "secret"]);
});

cliTest("a terminal runs a program, or a whole line through the shell", async (world) => {
  world.write("sub/file", "");
  const runs = [
    { command: "printf", args: ["%s|", "a b", "$HOME", ""] },
    {
      command: "echo $GREETING from ${PWD##*/} >&2; exit 3",
      env: [{ name: "GREETING", value: "hi" }],
      cwd: join(world.project, "sub"),
    },
    { command: "printf", args: ["abc日本語"], outputByteLimit: 7 },
  ];
  const steps = runs.flatMap((
    params,
    index,
  ) => [create(params), onTerminal("wait_for_exit", index + 1), onTerminal("output", index + 1)]);
  const { replies, json } = await spawnScript(world, [...steps, create({ command: "true", cwd: world.outside }), DONE]);
  assert.deepEqual([replies[2], replies[5], replies[8]], [
    { output: "a b|$HOME||", truncated: false, exitStatus: { exitCode: 0, signal: null } },
    { output: "hi from sub\n", truncated: false, exitStatus: { exitCode: 3, signal: null } },
    { output: "本語", truncated: true, exitStatus: { exitCode: 0, signal: null } },
  ]);
  assert.deepEqual([replies[9].error.code, json.denied.length], [-32602, 1]);
});

cliTest("waiting for a terminal blocks nothing; kill keeps its id and release frees it", async (world) => {
  const { replies } = await spawnScript(world, [
    create({ command: "sleep", args: ["600"] }),
    { post: "terminal/wait_for_exit", params: { terminalId: "term_1" } },
    onTerminal("output"),
    onTerminal("kill"),
    onTerminal("wait_for_exit"),
    onTerminal("output"),
    onTerminal("release"),
    onTerminal("output"),
    DONE,
  ]);
  const killed = { exitCode: null, signal: "SIGKILL" };
  assert.deepEqual(replies.slice(1, 7), [killed, { output: "", truncated: false }, {}, killed, {
    output: "",
    truncated: false,
    exitStatus: killed,
  }, {}]);
  assert.equal(replies[7].error.code, -32002);
});

cliTest("open terminals are limited", async (world) => {
  const open = create({ command: "true", args: ["x"] });
  const { replies } = await spawnScript(world, [...Array(65).fill(open), onTerminal("release"), open, DONE]);
  assert.deepEqual([replies[63], replies[66]], [{ terminalId: "term_64" }, { terminalId: "term_65" }]);
  assert.match(replies[64].error.message, /more than 64 terminals/);
}, { runtimes: ["binary"] });

cliTest("no Cursor extension stalls a turn", async (world) => {
  const methods = ["ask_question", "create_plan", "update_todos", "task", "generate_image", "brand_new"];
  const { replies, json } = await spawnScript(world, [
    ...methods.map((method) => ({ call: `cursor/${method}`, params: { toolCallId: "t", todos: [] } })),
    { raw: '{"jsonrpc":"2.0","method":"cursor/update_todos","params":{}}\n' },
    { call: "unknown/method" },
    DONE,
  ]);
  assert.deepEqual(replies.slice(0, 6).map(({ outcome }) => outcome.outcome), [
    "skipped",
    "accepted",
    "accepted",
    "completed",
    "rejected",
    "rejected",
  ]);
  assert.deepEqual([replies[6].error.code, json.status], [-32601, "done"]);
});

const option = (kind, optionId = kind) => ({ optionId, kind, name: kind });
const USUAL = [option("reject_once", "no"), option("allow_always", "always"), option("allow_once", "yes")];
let calls = 0;
const permission = (call, options = USUAL) => ({
  call: "session/request_permission",
  params: { toolCall: { toolCallId: `call${++calls}`, title: "A tool", ...call }, options },
});
const chosen = (replies) => replies.map(({ outcome }) => outcome.optionId ?? outcome.outcome);

cliTest("permissions: auto allows once, never always, and refuses paths outside the roots", async (world) => {
  const outside = join(world.outside, "file");
  const cases = [
    [permission({ kind: "edit", locations: [{ path: join(world.project, "new") }] }), "yes"],
    [permission({ kind: "read", locations: [{ path: "relative.txt" }] }), "yes"],
    [permission({ kind: "execute", locations: [{ path: outside }] }), "yes"],
    [permission({}, [option("allow-always"), option("allow-once"), option("reject-once")]), "allow-once"],
    [permission({}, [{ optionId: "allow-always" }, { optionId: "allow-once" }]), "allow-once"],
    [permission({}, [option("allow_always"), option("reject-once")]), "reject-once"],
    [permission({}, [option("allow_always"), option("reject_always")]), "cancelled"],
    [permission({ kind: "read", locations: [{ path: outside }] }), "no"],
    [permission({ kind: "edit", content: [{ type: "diff", path: outside }] }), "no"],
    [permission({ kind: "delete", rawInput: { file_path: "../outside/file" } }), "no"],
    [permission({ toolCallId: "t1" }), "no"],
  ];
  const earlier = toolCall({ kind: "edit", locations: [{ path: outside }] });
  const { replies, json } = await spawnScript(world, [earlier, ...cases.map(([step]) => step), DONE]);
  assert.deepEqual(chosen(replies), cases.map(([, answer]) => answer));
  assert.equal(json.denied.length, 6);
  assert.deepEqual([json.denied[2].action, json.denied[2].target], ["read", outside]);
  assert.match(json.denied[2].reason, /outside/);
});

cliTest("permissions: deny refuses, and so does ask with no terminal", async (world) => {
  for (const [mode, reason] of [["deny", /is deny/], ["ask", /no terminal/]]) {
    const { replies, json } = await spawnScript(world, [permission({ kind: "execute", title: "ls" })], {
      flags: ["--permissions", mode],
    });
    assert.deepEqual([chosen(replies), json.denied[0].target, json.error_code], [["no"], "ls", "empty_result"]);
    assert.match(json.error, reason);
  }
});
