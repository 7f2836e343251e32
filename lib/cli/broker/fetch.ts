import { createReadStream } from "node:fs";
import { dirname } from "node:path";
import process from "node:process";
import { realUserPath, resolveUserPath } from "../../base/paths.ts";
import { readCapped } from "../../base/streams.ts";
import type { Broker } from "../../broker/broker.ts";
import { grantProfiles } from "../../broker/grants.ts";
import { secretsOf, withPatterns } from "../../broker/secrets.ts";
import type { Config } from "../../config/schema.ts";
import { setValues } from "../../config/variables.ts";
import { runFetch } from "../../tools/fetch/command.ts";
import type { FetchFlags } from "../../tools/fetch/flags.ts";
import { downloadsIn } from "../../tools/url_fetch.ts";
import { type CommandUnknownOpts, configFlag, configOf } from "../command.ts";
import { interruption } from "../interruption.ts";
import { note, print } from "../output.ts";
import { AT_TERMINAL } from "../terminal.ts";

export async function fetchHere(url: string, flags: FetchFlags, command: CommandUnknownOpts): Promise<void> {
  // A script that found us, and not its sandbox's stand-in: the profiles and their keys are outside.
  const standIn = process.env.MORPH_FETCH;
  if (standIn && flags.authProfile !== undefined && !configFlag(command)) {
    const { runAttached } = await import("../../sandbox/process.ts");
    return void (process.exitCode = runAttached({ command: standIn, args: command.parent!.args }));
  }
  const config = await configOf(command);
  const resolve = realUserPath;
  const policy = () => {
    const cwd = dirname(resolve(flags.output!));
    return { cwd, readRoots: [], writeRoots: [cwd], denyPaths: [] };
  };
  await runFetch(url, flags, {
    ...downloadsIn({ policy, resolve }),
    broker: () => brokerFor(flags, config),
    read: (path, most) => readCapped(path === "-" ? process.stdin : createReadStream(resolveUserPath(path)), most),
    signal: interruption,
    isAtTerminal: AT_TERMINAL.stdout,
    print,
    note,
  });
}

async function brokerFor({ authProfile, maxBytes, timeout }: FetchFlags, config: Config): Promise<Broker> {
  // Unlike a model's arguments, the user's flags may raise the limits.
  setValues(config.tools.url_fetch, { max_bytes: maxBytes, max_bytes_download: maxBytes, timeout });
  const grant = grantProfiles(config, { requested: authProfile === undefined ? [] : [authProfile] });
  return { config, grant, redactor: await withPatterns(secretsOf(config).redactor, config) };
}
