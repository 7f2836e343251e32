import assert from "node:assert/strict";
import { join } from "node:path";
import process from "node:process";
import { cliTest, REPO } from "../support/cli.ts";
import { BINARY_ONLY } from "./support.ts";

cliTest("a small stress run, with every kind of bad agent, ends right and clean", async (world) => {
  const command = [Deno.execPath(), "run", "--quiet", "-P=test", join(REPO, "scripts/stress.ts")];
  const flags = ["--tasks", "61", "--jobs", "4", "--kills", "2", "--seed", "1", "--timeout", "1s"];
  const { MISTERMORPH_TEST_BINARY } = process.env;
  const { code, stdout, stderr } = await world.run(flags, { command, env: { MISTERMORPH_TEST_BINARY } });
  assert.equal(code, 0, stdout + stderr);
  assert.match(stdout, /61 right results[^]* 2 kills[^]*61 right results/);
}, { ...BINARY_ONLY, ignore: process.platform !== "linux" });
