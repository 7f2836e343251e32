// Gives the programs in a sandbox `mistermorph fetch`, through the run's broker.
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { delimiter, join } from "node:path";
import process from "node:process";
import { forShell } from "../base/errors.ts";
import type { Broker } from "../broker/broker.ts";
import type { Furnishing, SandboxRequest } from "../sandbox/sandbox.ts";
import { standInScript } from "../tools/fetch/stand_in.ts";

/** The request's own furnishing, with the stand-in first on PATH. */
export async function furnishFetch(folder: string, request: SandboxRequest, broker: Broker): Promise<Furnishing> {
  const { privatePaths = [], readPaths = [], env, close } = await request.furnish?.(folder) ?? {};
  const bin = join(folder, "bin");
  const script = join(bin, "mistermorph");
  // A login shell, which is what Codex starts, takes its PATH from /etc/profile. Bash then reads this.
  const BASH_ENV = join(bin, "path.sh");
  mkdirSync(bin);
  writeFileSync(BASH_ENV, `[[ :$PATH: = *:${forShell(bin)}:* ]] || PATH=${forShell(bin)}:$PATH\n`);
  const listener = broker.grant.length ? await listen(broker) : undefined;
  try {
    writeFileSync(script, standInScript(listener), { mode: 0o500 });
  } catch (error) {
    listener?.close();
    throw error;
  }
  const PATH = [bin, request.env?.PATH ?? process.env.PATH ?? "/usr/bin:/bin"].join(delimiter);
  return {
    privatePaths,
    readPaths: [...readPaths, bin],
    env: { ...env, PATH, BASH_ENV: request.env?.BASH_ENV ?? BASH_ENV, MORPH_FETCH: script },
    close() {
      listener?.close();
      return close?.() ?? [];
    },
  };
}

/** The token is good for this run alone. It lies only in the script, which no other user or sandbox can read. */
async function listen(broker: Broker): Promise<{ port: number; token: string; close(): void }> {
  const token = crypto.randomUUID();
  const sockets = new Set<Socket>();
  const server = createServer({ noDelay: true }, (socket) => {
    sockets.add(socket);
    socket.on("close", () => sockets.delete(socket)).on("error", () => {/* It closes next. */});
    import("../tools/fetch/relay.ts").then(({ relayFetch }) => relayFetch(socket, token, broker))
      .catch(() => socket.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = (): void => {
    server.close();
    for (const socket of sockets) socket.destroy();
  };
  return { port: (server.address() as AddressInfo).port, token, close };
}
